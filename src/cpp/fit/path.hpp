// Penalised least squares along a falling sequence of alphas. A single fit is a path of one.
#pragma once

#include "fit/penalty_spec.hpp"
#include "quadratic/least_squares.hpp"
#include "solver/solver.hpp"

namespace regfast {

// The given values or, without any, `count` of them falling geometrically from the least alpha that
// leaves every penalised coefficient at rest, down to `ratio` times that.
struct Grid {
  std::span<const double> values;
  Index count = 0;
  double ratio = 0;

  Index size() const { return values.empty() ? count : std::ssize(values); }
};

Vector geometric_grid(double top, double ratio, Index count);

struct PathSpec {
  PenaltySpec penalty;
  Grid grid;
  Stopping stopping;
  bool fit_intercept;
  Index most_nonzero;  // The path ends before the first point with more.
};

struct PathPoint {
  double alpha;
  Indices support;  // rising
  Vector coefs;
  double intercept;
  Solution solution;
  double deviance_ratio;
  double term_size;
};

struct Path {
  std::vector<PathPoint> points;
  double target_scale;
};

// One path for each target. `starts` has a column for each, or none.
std::vector<Path> fit_paths(const Sample& sample, const PathSpec& spec, ConstBlock starts);

}  // namespace regfast
