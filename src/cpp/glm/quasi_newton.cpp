#include "glm/quasi_newton.hpp"

#include <algorithm>
#include <cmath>

#include "core/trace.hpp"
#include "core/tuning.hpp"
#include "glm/gauge.hpp"
#include "linalg/kernels.hpp"

namespace regfast {
namespace {

constexpr int kMostBacktracks = 12;
// Armijo's condition: a step must gain this share of what its first derivative promises.
constexpr double kSufficientDecrease = 1e-4;
// An objective that rises by less than this share may have been misled by rounding. A step is then
// judged by the slopes at its two ends, as in the approximate Wolfe conditions.
constexpr double kSingleRounding = 1e-7;

Trace gradients("quasi-Newton gradients");
Trace partial_gradients("gradients on curved rows");

}  // namespace

QuasiNewton::QuasiNewton(Iterate& x, const RowExpansion& model)
    : x_(x), model_(model), glm_(model.glm()), lbfgs_(glm_, square(model.target_norm())) {}

void QuasiNewton::begin(double passes) {
  lbfgs_.set_penalty(x_.penalty().terms(), x_.alpha);
  budget_ = passes;
}

bool QuasiNewton::minimise(double tolerance) {
  Objective at{{glm_, model_.centre(), x_.slope, square(model_.target_norm())}};
  all_rows_ = at.gradient.rows();
  add_penalty(at);
  renew_tolerated(at, tolerance);
  bool has_passed = false;
  while (budget_ > 0 && !has_passed) {
    Vector move = descend_on_curved_rows(at);
    if (!search(at, move.empty() ? direction(at) : std::move(move))) break;
    if (violation(at) > 1) continue;
    renew_tolerated(at, tolerance);
    has_passed = violation(at) <= 1;
  }
  // Steps that are rounded to single precision stray along the gauge, where no later step goes.
  centre_gauge(glm_, x_.beta.data());
  x_.commit();
  return has_passed;
}

void QuasiNewton::renew_tolerated(const Objective& at, double tolerance) {
  x_.tightening.loss_share = 2 * at.gradient.loss / square(model_.target_norm());
  x_.commit();
  lbfgs_.tolerate(x_, tolerance);
}

void QuasiNewton::add_penalty(Objective& at) const {
  at.slopes = lbfgs_.objective_slopes(x_.beta, at.gradient.slopes);
  at.value = at.gradient.loss + lbfgs_.penalty(x_.beta);
}

// The cost of an iteration on so many rows, over that of one on all.
double QuasiNewton::price(Index rows) const {
  const double vectors = tuning::kVectorPasses * real(glm_.size()) * cost::kCached;
  const double pass = glm_.x.pass_cost() + real(glm_.predictors) * glm_.x.vector_cost();
  return (vectors + pass * real(rows) / real(all_rows_)) / (vectors + pass);
}

// The sum of some steps on the curved rows alone, or nothing if those are too many to gain by it.
Vector QuasiNewton::descend_on_curved_rows(const Objective& whole) {
  const Indices places = whole.gradient.curved_rows(tuning::kFlatShare);
  if (price(std::ssize(places)) > tuning::kDearestSubset) return {};
  Objective at{{whole.gradient, places}, whole.value, whole.slopes};
  const double goal = std::max(violation(whole) / tuning::kSubsetReduction, 0.5);
  const double least_budget = budget_ - tuning::kSubsetPasses;
  Vector move = x_.beta;
  bool has_moved = false;
  while (search(at, direction(at))) {
    has_moved = true;
    if (violation(at) <= goal || budget_ <= least_budget) break;
  }
  std::swap(move, x_.beta);
  axpy(-1, x_.beta, move);
  return has_moved ? move : Vector();
}

// Backtracks by quadratic interpolation. False if no step lowers the objective, which leaves the
// iterate where it was.
bool QuasiNewton::search(Objective& at, Vector move) {
  Vector fall = at.slopes;
  if (!(dot(at.slopes, move) > 0)) return false;
  const double start = at.value;
  at.gradient.advance(move);
  for (int backtracks = 0;; ++backtracks) {
    (at.gradient.rows() < all_rows_ ? partial_gradients : gradients).count();
    budget_ -= price(at.gradient.rows());
    axpy(1, move, x_.beta);
    add_penalty(at);
    const double promised = dot(fall, move);
    double gain = start - at.value;
    if (std::abs(gain) <= kSingleRounding * start) gain = (promised + dot(at.slopes, move)) / 2;
    if (gain >= kSufficientDecrease * promised) break;
    axpy(-1, move, x_.beta);
    if (backtracks == kMostBacktracks || !std::isfinite(promised)) return false;
    const double fraction = std::fmin(std::fmax(promised / (promised - gain) / 2, 0.1), 0.5);
    Vector retreat = move;
    for (double& value : retreat) value *= fraction - 1;
    at.gradient.advance(retreat);
    axpy(1, retreat, move);
  }
  axpy(-1, at.slopes, fall);
  return lbfgs_.secants().remember(std::move(move), std::move(fall));
}

}  // namespace regfast
