// The relaxed lasso: each support of a path is fitted again without the penalty, within the bounds,
// and the model at gamma is  gamma * penalised + (1 - gamma) * refit.
//
// A column that is in the support of one class or target is refitted for all. Of the optima on
// dependent columns, which share their fitted values, any one is taken. There is no refit on more
// columns than the rows can determine, nor where the optimum is at infinity, or so far out
// that its predictions are rounding.
//
// Meinshausen (2007), "Relaxed lasso". Hastie, Tibshirani and Tibshirani (2020), "Best subset,
// forward stepwise or lasso?"
#pragma once

#include <functional>

#include "path/path.hpp"

namespace regfast {

class Relaxation {
 public:
  // Makes a tracker of the same loss, which starts at a point.
  using Track = std::function<std::unique_ptr<Tracker>(std::unique_ptr<Penalty>, const PathPoint&)>;

  // X has p columns, of which its rows can determine at most `freedom`. `scale` is that of the
  // linear predictor.
  Relaxation(const Penalty& penalty, Index p, Index freedom, double scale, Track track);

  // The refit of the point at which `penalised` has just arrived, or null.
  std::shared_ptr<PathPoint> refit(Tracker& penalised, const PathPoint& point, Stopping stopping);

 private:
  std::optional<PathPoint> solve(const PathPoint& point, Stopping stopping);
  bool is_hopeless() const;

  Terms bounds_;
  Index p_;
  Index freedom_;
  double scale_;
  Track track_;
  std::unique_ptr<Tracker> unpenalised_;
  Indices columns_;  // of the last refit
  std::shared_ptr<PathPoint> last_;
  Indices separating_;     // the last columns that had no finite optimum
  Index separations_ = 0;  // in a row
};

// The path at each of these gammas, one after another. A point without a refit stays as it is.
Path blended(const Path& path, std::span<const double> gammas);

}  // namespace regfast
