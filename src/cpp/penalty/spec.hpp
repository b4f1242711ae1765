// From the user's description of a penalty to the solver's.
#pragma once

#include "matrix/matrix.hpp"
#include "penalty/penalty.hpp"

namespace regfast {

// A null array takes its default: factors of one, and no bounds. An infinite factor holds its
// coefficient at zero.
struct PenaltySpec {
  double l1_ratio = 1;
  bool standardize = false;
  const double* factors = nullptr;
  const double* lower = nullptr;
  const double* upper = nullptr;
  bool about_zero = false;  // standardises by the root mean square instead
  // Each column's group, numbered from zero, and the size of that. Null if each column is its own.
  const std::int64_t* groups = nullptr;
  const double* group_sizes = nullptr;
  double group_ratio = 1;   // the share of the L1 part that goes to the norms of the groups
  bool multi_task = false;  // whether a group spans all targets or classes

  // f_j (l1_ratio |s_j b| + (1 - l1_ratio) (s_j b)^2 / 2), where s_j is one or the column's
  // standard deviation. A free intercept leaves nothing of a column that is constant but for
  // rounding, so that column is held at rest.
  Terms terms(const Matrix& x, const Weights& weights, const Summary& columns,
              bool has_free_intercept) const;
};

// The penalty of a fit, from the terms of `columns` coefficients for each of `predictors`, and then
// those of any intercepts.
std::unique_ptr<Penalty> make_penalty(const PenaltySpec& spec, Terms terms, Index columns,
                                      Index predictors);

// Whether a column varies, but only by the rounding of a constant. Where the rows are not at hand,
// as with moments and chunks, the variance alone decides.
bool is_rounded_constant(const Matrix& x, const Weights& weights, const Summary& columns, Index j);

// The square of a tiny column underflows, so it looks constant. Throws std::invalid_argument for
// one whose penalty at `least_alpha` does not make up for that.
void require_no_underflow(const Matrix& x, const Weights& weights, const Summary& columns,
                          const PenaltySpec& spec, double least_alpha);

}  // namespace regfast
