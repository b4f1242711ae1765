// Conjugate gradients on the free columns with their signs held, and a projected search along the
// result. Sweeps find the face, and this descends on it where they would crawl.
//
// More and Toraldo (1991), "On the solution of large quadratic programming problems with bound
// constraints".
#pragma once

#include "solver/iterate.hpp"

namespace regfast {

// For a separable penalty, and columns in the order of `arrange`. Commits a point that is
// no worse, and returns the products with the Hessian that it took.
double conjugate_run(Iterate& x, IndexSpan free, double tolerance);

}  // namespace regfast
