// Block products for a loss that couples its rows, and has one linear predictor.
//
// Such a loss cannot be evaluated a panel of rows at a time, so X is read before it and after it,
// each time for a block of vectors.
#pragma once

#include "glm/glm.hpp"

namespace regfast {

// The whole Hessian Z'(W Z), and its cost.
void coupled_hessian(const Glm& glm, const Curvature& curvature, Block out);
double coupled_hessian_cost(const Glm& glm);

// As `Glm::slopes_at`.
std::vector<Sums> coupled_slopes_at(const Glm& glm, ConstBlock points);

}  // namespace regfast
