// Paths and cross-validation of generalised linear models.
#pragma once

#include "fit/cross_validation.hpp"
#include "quadratic/glm.hpp"

namespace regfast {

// `start` has a column for each predictor, its coefficients and then its intercept, or none.
Path glm_path(const Matrix& x, const Response& response, const Weights& weights, bool fit_intercept,
              const PathSpec& spec, ConstBlock start);

// Its errors are mean deviances.
std::unique_ptr<Learner> glm_learner(const Matrix& x, const Response& response,
                                     const Weights& weights, bool fit_intercept,
                                     const Folds& folds);

}  // namespace regfast
