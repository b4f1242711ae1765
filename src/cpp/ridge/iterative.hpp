// Ridge by preconditioned conjugate gradients, for sparse data whose two sides are both large.
#pragma once

#include "ridge/schur_system.hpp"

namespace regfast::ridge {

// Conjugate gradients usually need fewer iterations than this. More favours the direct methods.
inline constexpr double kTypicalIterations = 100;

struct IterativeResult {
  Index iterations;
  // The largest ratio of a slope to its tolerance, so at most one on success. Infinite if small
  // slopes do not imply the least penalty.
  double violation;
};

// Targets that share each read of X. Their values for one row fill a cache line.
inline constexpr Index kTargetsAtOnce = kLine;

// Iterates from zero until no column's slope is more than `tolerance` times either the largest at
// the start, or its norm times that of the current residual, unless it is down to rounding.
// The requests are all at the system's alpha.
std::vector<IterativeResult> solve_iteratively(const SchurSystem& system, Requests requests,
                                               double tolerance, Index most_iterations,
                                               Block coefs);

}  // namespace regfast::ridge
