// The linear support vector machine: minimise |b|^2 / 2 + sum_i C_i max(0, 1 - y_i x_i b).
//
// Dual coordinate descent with shrinking does well where rows are nearly orthogonal, as in text.
// Where it crawls, the method of multipliers finishes: Newton's method on a rounded hinge, shifted
// by the dual variables.
//
// Hsieh et al. (2008), "A dual coordinate descent method for large-scale linear SVM".
#pragma once

#include <span>

#include "matrix/matrix.hpp"
#include "solver/solver.hpp"

namespace regfast {

struct HingeFit {
  double intercept = 0;
  double kkt = 0;  // the most by which a row's margin contradicts its dual variable
  bool converged = false;
  Index iterations = 0;
  double term_size = 0;
};

// `rows` is X', and each column of `bounds` holds y_i C_i for one machine. The intercept is the
// penalised coefficient of a column of `intercept_scaling`, which may be zero.
std::vector<HingeFit> fit_hinge(const Matrix& rows, ConstBlock bounds, double intercept_scaling,
                                Stopping stopping, Block coefs);

}  // namespace regfast
