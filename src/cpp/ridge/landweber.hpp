// Gradient descent on least squares, b <- b + step D^-1 A'(y - A b) from zero, in closed form.
//
// With K = A D^-1 A' = U diag(v) U', iterate k is b = D^-1 A'U diag(f / v) U'y for the filter
// f = 1 - (1 - step v)^k. Ridge is the same with f = v / (v + alpha).
#pragma once

#include "ridge/fit.hpp"

namespace regfast {

struct LandweberPath {
  double step;
  RidgeFits fits;                     // which claim nothing of optimality
  ridge::LeaveOneOut::Totals errors;  // without `loo`
  Vector variances;                   // of the columns
};

// `iterations` do not fall. A step of zero means one over the largest eigenvalue of K. `coefs` is
// p x (iterations x targets).
LandweberPath fit_landweber(const Sample& sample, const RidgeSpec& spec,
                            std::span<const double> iterations, double step, Block coefs);

}  // namespace regfast
