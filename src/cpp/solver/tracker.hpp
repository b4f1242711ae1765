// Follows the optimum of one loss and penalty from alpha to alpha.
#pragma once

#include "solver/solver.hpp"

namespace regfast {

struct PathPoint {
  double alpha;
  Indices support;  // rising
  Vector coefs;
  Vector intercepts;  // one for each linear predictor
  Solution solution;
  double deviance_ratio;
  double term_size;  // sum_j |b_j| rms(x_j): how far a relative error in b can move a prediction
};

class Tracker {
 public:
  virtual ~Tracker() = default;

  virtual PathPoint solve(double alpha, Stopping stopping) = 0;
  // Goes on from the last solution under another penalty.
  virtual void reweight(std::unique_ptr<Penalty> penalty) = 0;
  // The unpenalised fit on some rising columns of X, which hold the last solution's support, if one
  // linear solve gives it. The tracker stays where it is.
  virtual std::optional<PathPoint> refit(IndexSpan /*columns*/) { return std::nullopt; }

  // At the last solution, for every coefficient: its value, its slope, and that slope's rounding.
  const Vector& coefs() { return point().beta; }
  const Vector& slopes() { return point().quadratic.all_slopes(); }
  double floor(Index j) { return point().floor(j); }

 private:
  virtual Iterate& point() = 0;
};

}  // namespace regfast
