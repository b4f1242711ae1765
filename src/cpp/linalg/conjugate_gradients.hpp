// Preconditioned conjugate gradients. Hestenes and Stiefel (1952).
//
// Several right-hand sides advance in step, so that they share each product with the matrix.
#pragma once

#include <functional>

#include "core/types.hpp"

namespace regfast {

// Maps each column of its first argument into its second.
using LinearMap = std::function<void(ConstBlock, Block)>;
// Whether to stop on system k, given its residual r and the energy r'M^-1 r.
using StoppingTest = std::function<bool(Index k, const double* residual, double energy)>;

struct Descent {
  Index iterations;
  bool converged;
};

// Adds to each column of x the solution of H d = r, for that column of `right_sides`.
std::vector<Descent> conjugate_gradients(const LinearMap& multiply, const LinearMap& precondition,
                                         const StoppingTest& is_done, Index most_iterations,
                                         ConstBlock right_sides, Block x);

}  // namespace regfast
