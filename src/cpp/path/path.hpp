// A penalised model along a falling sequence of alphas. A single fit is a path of one.
#pragma once

#include "penalty/grid.hpp"
#include "penalty/spec.hpp"
#include "solver/tracker.hpp"

namespace regfast {

struct PathSpec {
  PenaltySpec penalty;
  Grid grid;
  Stopping stopping;
  Index most_nonzero;    // The path ends before the first point with more.
  bool relaxes = false;  // See path/relaxation.hpp.
};

struct Path {
  std::vector<PathPoint> points = {};
  double target_scale = 0;
  Vector variances = {};  // of the columns; left out for folds, and for all targets but the first
  // If the path is relaxed, one for each point, or null where it has none. Equal supports share
  // one.
  std::vector<std::shared_ptr<PathPoint>> refits = {};
};

// The alphas of a path, and where it starts: at some coefficients, at zeros if there are none, or
// at the last point of a path that it continues.
struct Plan {
  Vector alphas;
  Vector start = {};
  Indices separators = {};  // if the unpenalised columns alone have no minimum
  const PathPoint* previous = nullptr;

  static Plan given(const Grid& grid) { return {{grid.values.begin(), grid.values.end()}}; }
};

// A loss on some data. Its methods may be called from several threads.
class Model {
 public:
  virtual ~Model() = default;

  // The number of coefficients.
  virtual Index size() const = 0;
  virtual const Summary& columns() const = 0;

  // For an automatic grid, this fits the unpenalised columns, which is then the place to start.
  Plan plan(const PathSpec& spec);
  Path fit(const PathSpec& spec, const Plan& plan);

 protected:
  // All the coefficients at a point, as a tracker holds them.
  virtual Vector coefs_at(const PathPoint& point) const;

 private:
  // The most columns that the rows can determine, beside any intercept.
  virtual Index freedom() const = 0;
  // The penalty, for alphas down to this one.
  virtual std::unique_ptr<Penalty> penalty(const PenaltySpec& spec, double least_alpha) = 0;
  // The tracker will be asked for these alphas in turn, if they are known.
  virtual std::unique_ptr<Tracker> track(std::unique_ptr<Penalty> penalty, Vector start,
                                         const Vector& alphas) = 0;
  // The size of the residual without coefficients, in the units of the linear predictor.
  virtual double target_scale() const = 0;
};

}  // namespace regfast
