// Cross-validation of paths: the one loop over folds, for every loss and solver.
//
// The path on all rows and those on the training sets are independent tasks on one shared X. A
// learner fits and scores one fold. This file plans the grids, and runs the folds on threads.
#pragma once

#include "data/folds.hpp"
#include "path/path.hpp"

namespace regfast {

// A fit to a training set.
struct FoldFit {
  Path path;
  Vector errors;  // held out: one for each alpha or, alpha by alpha, one for each target
  Vector relaxed_errors = {};  // gamma by gamma, one for each alpha
};

class Learner {
 public:
  virtual ~Learner() = default;

  // Gets ready for some folds from `first` on, and returns the one after them.
  virtual Index prepare(const Folds& folds, Index /*first*/) { return folds.size(); }
  // If not, the folds run in turn on the calling thread, and only the work within each is shared.
  virtual bool is_concurrent() const { return true; }
  // After the first `prepare`: the model on all rows. Without one, the alphas must be given.
  virtual Model* whole() { return nullptr; }

  virtual FoldFit fit(const Fold& fold, const PathSpec& spec, const Plan& plan) = 0;
  // Fills in the errors, unless `fit` has, and marks the points where they are doubtful.
  virtual void score(const Fold& /*fold*/, FoldFit& /*fit*/) {}
};

struct ValidationSpec {
  std::span<const double> l1_ratios;  // one validation for each, in place of the path's own
  // Whether the penalty stands beside the sum of the losses, and not their mean. The alphas of a
  // fold are then those of all rows, divided by its share of their weight.
  bool sums_losses = false;
  bool fits_whole = true;
  // If so, a fold with nothing to test is not fitted.
  bool is_scored = true;
  bool keeps_fold_coefs = false;
  // The `ends` of a validation at larger alphas, from which this one continues.
  std::span<const PathPoint> starts;
  // One for each fold, if its factors come from its own rows. All share the alphas.
  std::span<const PenaltySpec> penalties = {};
  Vector gammas = {};  // at which to score a relaxed path, besides 1
};

struct Validation {
  Path path;  // on all rows
  std::vector<FoldFit> folds;
  Vector held_out;              // each test set's share of the weight
  std::vector<PathPoint> ends;  // the last point of each fold's path, and then that on all rows
};

std::vector<Validation> cross_validate(Learner& learner, const Weights& weights, const Folds& folds,
                                       const PathSpec& path, const ValidationSpec& spec);

}  // namespace regfast
