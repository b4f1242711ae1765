// Ridge fits and paths: chooses a method, and certifies what it returns.
#pragma once

#include "data/panels.hpp"
#include "penalty/grid.hpp"
#include "ridge/certificate.hpp"
#include "ridge/leave_one_out.hpp"
#include "solver/subsolver.hpp"

namespace regfast {

struct RidgeSpec {
  PenaltySpec penalty;  // with no L1 part and no bounds
  bool fit_intercept;
  const Matrix* penalty_matrix = nullptr;  // for paths only
};

// Fits each target at its own alpha, into a column of `coefs`. `stopping` is for large sparse X.
RidgeFits fit_ridge(const Sample& sample, const RidgeSpec& spec, std::span<const double> alphas,
                    Stopping stopping, Block coefs);

// Where a path leaves its large results. An empty block is not wanted.
struct RidgeOutputs {
  Block coefs;  // p x (alphas x targets)
  bool with_errors;
  ridge::LeaveOneOut::Details details;  // with the leverages zeroed
};

struct RidgePath {
  Vector alphas;
  RidgeFits fits;
  ridge::LeaveOneOut::Totals errors;
  Vector variances;  // of the columns
};

// An automatic grid runs from nearly no fit to nearly no penalty; its ratio is ignored. Fits alone,
// at given alphas, may iterate as in `fit_ridge`.
RidgePath fit_ridge_path(const Sample& sample, const RidgeSpec& spec, const Grid& grid,
                         Stopping stopping, const RidgeOutputs& outputs);

}  // namespace regfast
