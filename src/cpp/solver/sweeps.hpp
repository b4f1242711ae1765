// Cyclic coordinate descent on the working set, with Anderson extrapolation.
//
// Friedman, Hastie and Tibshirani (2010), "Regularization paths for generalized linear models via
// coordinate descent".
#pragma once

#include "solver/iterate.hpp"

namespace regfast {

// The cost of one sweep over these columns.
double sweep_cost(const Quadratic& quadratic, IndexSpan columns);

// Sweeps until one over the whole working set meets no relative violation above `tolerance`, or
// until it has cost `budget`. Returns what it cost.
double sweep_until(Iterate& x, double tolerance, double budget);

}  // namespace regfast
