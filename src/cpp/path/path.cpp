#include "path/path.hpp"

#include <algorithm>

#include "core/run.hpp"
#include "core/tuning.hpp"
#include "path/relaxation.hpp"
#include "penalty/separable.hpp"

namespace regfast {
namespace {

// No alpha zeroes a ridge fit. An open grid starts at this many half points, where 1% of it is
// left.
constexpr double kRidgeTop = 100;
// One with a fixed ratio starts lower, since it has few decades and the best fits lie below.
constexpr double kFixedRidgeTop = 10;
// An open grid may not end above this many half points, where the L2 term takes 9% off the fit.
constexpr double kHighestEnd = 0.1;
// Every alpha gives the same fit when no column has a slope. The grid is then scikit-learn's.
constexpr double kDegenerateAlpha = 1e-15;

// The slopes that would move a coefficient off the tracker's solution, were there no penalty. Those
// that point into a bound, or are rounding, are zero.
Vector effective_slopes(Tracker& tracker, const Terms& terms) {
  Vector slopes(tracker.slopes().begin(), tracker.slopes().begin() + std::ssize(terms));
  for (Index j = 0; j < std::ssize(terms); ++j) {
    const Term bounds{0, 0, terms[j].lower, terms[j].upper};
    if (!(bounds.violation(tracker.coefs()[j], slopes[j]).amount > tracker.floor(j))) slopes[j] = 0;
  }
  return slopes;
}

// The fit with every penalised coefficient at rest.
struct NullFit {
  Vector coefs;
  Vector slopes;
  // g' D^-1 g / (2 loss). At k times this, a ridge fit gains at most 2 / k of the loss. For squared
  // loss the half point is never lower.
  double least_half_point;
};

// b'H b / b'D b, for the Hessian H of the loss, the L2 weights D, and the move b from the null fit
// to a strongly penalised ridge fit. H b is the change in the slopes, so any loss can tell.
double half_point(Tracker& tracker, Terms terms, const NullFit& null, Stopping stopping) {
  for (Term& term : terms) term.l1 = 0;
  tracker.reweight(std::make_unique<SeparablePenalty>(terms));
  // A fit that is shrunk to a tenth or less has moved along the gradient, and not far.
  constexpr double kFarAbove = 10;
  for (double half = kFarAbove * null.least_half_point;;) {
    const double alpha = kRidgeTop * half;
    tracker.solve(alpha, stopping);
    Vector move(terms.size());
    std::ranges::transform(tracker.coefs(), null.coefs, move.begin(), std::minus());
    const double length =
        std::abs(std::ranges::max(move, {}, [](double b) { return std::abs(b); }));
    const Vector& slopes = tracker.slopes();
    double curvature = 0;
    double l2 = 0;
    for (Index j = 0; j < std::ssize(move); ++j) {
      if (terms[j].l2 == 0)
        continue;  // Its slope is zero at both ends, if the solves have converged.
      curvature += (null.slopes[j] - slopes[j]) / length * (move[j] / length);
      l2 += terms[j].l2 * square(move[j] / length);
    }
    // Bounds that exclude zero may hold every coefficient in place.
    if (!(curvature > 0 && l2 > 0)) return null.least_half_point;
    half = std::max(curvature / l2, null.least_half_point);
    if (alpha >= kFarAbove * half) return half;
  }
}

}  // namespace

Plan Model::plan(const PathSpec& spec) {
  const Grid& grid = spec.grid;
  if (!grid.values.empty()) return Plan::given(grid);

  const auto whole = penalty(spec.penalty, 1);
  const Terms& terms = whole->terms();
  Terms frozen = terms;
  for (Term& term : frozen) {
    if (!term.is_unpenalised()) term = {0, 0, term.rest(), term.rest()};
  }
  const auto tracker =
      track(std::make_unique<SeparablePenalty>(std::move(frozen)), Vector(size(), 0.0), {});
  // At the top a column is on the point of entering, and any later move of unpenalised ones would
  // let it in. So those are fitted to rounding.
  Stopping stopping = spec.stopping;
  if (std::any_of(terms.begin(), terms.begin() + std::ssize(columns().variance),
                  std::mem_fn(&Term::is_unpenalised)))
    stopping.tolerance = std::min(stopping.tolerance, tuning::kExactTolerance);
  const Solution solution = tracker->solve(0, stopping).solution;
  const Vector slopes = effective_slopes(*tracker, terms);
  NullFit null{tracker->coefs(), tracker->slopes(), 0};

  // The loss of an almost perfect fit may round to zero.
  const double loss = solution.certificate.loss;
  const double residual = loss > 0 ? std::sqrt(2 * loss) : std::sqrt(kEpsilon) * target_scale();
  for (Index j = 0; j < size(); ++j) {
    if (terms[j].l2 > 0) null.least_half_point += square(slopes[j] / residual) / terms[j].l2;
  }
  double top = whole->highest_entry_level(slopes.data());

  double ratio = grid.ratio;
  const bool is_ridge = spec.penalty.l1_ratio == 0;
  const auto ends_too_soon = [&](double half) {
    return grid.is_open && top * ratio > kHighestEnd * half;
  };
  if (null.least_half_point > 0 && (is_ridge || ends_too_soon(null.least_half_point))) {
    const double half = half_point(*tracker, terms, null, spec.stopping);
    if (is_ridge) top = (grid.is_open ? kRidgeTop : kFixedRidgeTop) * half;
    if (is_ridge ? grid.is_open : ends_too_soon(half)) ratio *= std::min(1.0, half / top);
  }
  return {top > 0 ? geometric_grid(top, ratio, grid.count) : Vector(grid.count, kDegenerateAlpha),
          std::move(null.coefs), solution.separators};
}

Vector Model::coefs_at(const PathPoint& point) const {
  Vector coefs(size(), 0.0);
  for (Index k = 0; k < std::ssize(point.support); ++k) coefs[point.support[k]] = point.coefs[k];
  return coefs;
}

Path Model::fit(const PathSpec& spec, const Plan& plan) {
  Path path{{}, target_scale()};
  if (plan.alphas.empty()) return path;
  Vector start = plan.previous != nullptr ? coefs_at(*plan.previous) : plan.start;
  start.resize(size(), 0.0);
  auto whole = penalty(spec.penalty, plan.alphas.back());
  std::optional<Relaxation> relaxation;
  if (spec.relaxes) {
    const auto track_from = [&](std::unique_ptr<Penalty> bounds, const PathPoint& point) {
      return track(std::move(bounds), coefs_at(point), {});
    };
    relaxation.emplace(*whole, std::ssize(columns().variance), freedom(), target_scale(),
                       track_from);
  }
  const auto tracker = track(std::move(whole), std::move(start), plan.alphas);
  for (const double alpha : plan.alphas) {
    PathPoint point = tracker->solve(alpha, spec.stopping);
    if (std::ssize(point.support) > spec.most_nonzero) break;
    if (point.solution.separators.empty()) point.solution.separators = plan.separators;
    if (relaxation) path.refits.push_back(relaxation->refit(*tracker, point, spec.stopping));
    path.points.push_back(std::move(point));
    count_progress();
  }
  return path;
}

}  // namespace regfast
