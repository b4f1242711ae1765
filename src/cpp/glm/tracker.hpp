// Follows the optimum of a penalised GLM from alpha to alpha.
#pragma once

#include "glm/glm.hpp"
#include "solver/tracker.hpp"

namespace regfast {

double null_loss(const Glm& glm);

// The columns that a fit from zero, with no penalty, sends to infinity.
Indices drifting_columns(const Glm& glm, const Terms& cone);

// `start` may be empty or all zeros for a cold start. Deviance ratios compare with `null_loss`.
// If the falling `alphas` to come are given, they may share their passes over X.
std::unique_ptr<Tracker> glm_tracker(const Glm& glm, std::unique_ptr<Penalty> penalty, Vector start,
                                     double null_loss, Vector alphas = {});

}  // namespace regfast
