// Ridge by preconditioned conjugate gradients, for sparse data whose two sides are both large.
#pragma once

#include "ridge/reduced_system.hpp"

namespace regfast::ridge {

struct Progress {
  Index iterations;
  // The worst slope over its goal, so at most one on success. Infinite if slopes cannot vouch for
  // the coefficients.
  double shortfall;
};

// Iterates from zero until no column's slope is more than `tolerance` times either the largest at
// the start, or its norm times that of the current residual, unless it is down to rounding.
Progress solve_iteratively(const ReducedSystem& system, Index target, double tolerance,
                           Index most_iterations, double* coefs);

}  // namespace regfast::ridge
