// Paths and cross-validation under squared loss.
#pragma once

#include "fit/cross_validation.hpp"
#include "quadratic/least_squares.hpp"

namespace regfast {

// One path for each target. `starts` has a column for each, or none.
std::vector<Path> gaussian_paths(const Sample& sample, bool fit_intercept, const PathSpec& spec,
                                 ConstBlock starts);

// `points` is the number of alphas to expect on each training set.
std::unique_ptr<Learner> gaussian_learner(const Sample& sample, bool fit_intercept,
                                          const Folds& folds, Index points);

}  // namespace regfast
