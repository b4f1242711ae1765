// Follows the optimum of a penalised GLM from alpha to alpha.
#pragma once

#include "fit/path.hpp"
#include "quadratic/glm.hpp"

namespace regfast {

// Intercepts that fit the responses without any column, but for the offsets. The size of a logit
// stops at kCertain, which stands for a class that has no weight.
inline constexpr double kCertain = 40;
Vector null_intercepts(const Glm& glm);
double null_loss(const Glm& glm);

// `start` may be all zeros for a cold start. `null_loss` is what deviance ratios compare with.
std::unique_ptr<Tracker> glm_tracker(const Glm& glm, const Penalty& penalty, Vector start,
                                     double null_loss);

}  // namespace regfast
