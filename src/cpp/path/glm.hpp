// Paths and cross-validation of generalised linear models.
#pragma once

#include "glm/glm.hpp"
#include "path/cross_validation.hpp"

namespace regfast {

// `start` has a column for each predictor, its coefficients and then its intercept, or none.
// With `chunks`, the data are a single row of means.
Path glm_path(const Matrix& x, const Response& response, const Weights& weights, bool fit_intercept,
              const PathSpec& spec, ConstBlock start, const Chunks* chunks);

// The weighted deviance of some rows, which must be all of them unless the loss is row-wise. `eta`
// has their linear predictors without the offsets, and gets those added.
double deviance(const Response& response, const Weights& weights, IndexSpan rows, Block eta);

// Its errors are mean deviances.
std::unique_ptr<Learner> glm_learner(const Matrix& x, const Response& response,
                                     const Weights& weights, bool fit_intercept);

// Rows that lie elsewhere, with their single row of means.
struct ChunkedRows {
  const Matrix& x;
  Response response;
  const Weights& weights;
  const Chunks* chunks;
};

// From each training set, and then all rows. It scores nothing, as one later pass serves all folds.
std::unique_ptr<Learner> chunks_learner(std::vector<ChunkedRows> sets, bool fit_intercept);

// Calls visit(point, eta) on threads, with the predictors of all rows at once, offsets included.
void for_whole_predictions(const Matrix& x, const Response& response, const Path& path,
                           const std::function<void(Index, ConstBlock)>& visit);

}  // namespace regfast
