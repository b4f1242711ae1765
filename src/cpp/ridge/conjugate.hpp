// Ridge by preconditioned conjugate gradients, for sparse data whose two sides are both large.
#pragma once

#include "linalg/conjugate_gradients.hpp"
#include "ridge/problem.hpp"

namespace regfast::ridge {

// Iterates from zero until no column's slope, over its norm, is more than `tolerance` times the
// largest at the start. That test is free of the units of X and y.
Descent solve_iteratively(const Problem& problem, Request request, double tolerance,
                          Index most_iterations, double* coefs);

}  // namespace regfast::ridge
