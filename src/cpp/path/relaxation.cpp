#include "path/relaxation.hpp"

#include <algorithm>

#include "core/trace.hpp"
#include "penalty/separable.hpp"

namespace regfast {
namespace {

// Proving separation takes dozens of Newton steps, and larger supports seldom escape it. After this
// many in a row they are not tried.
constexpr Index kMostSeparations = 3;
// The share of the linear predictor's scale that may be rounding. Columns that differ only in their
// last digits, such as one quantity in two units, have an optimum with far more.
constexpr double kMostRounding = 1e-4;

Trace direct_refits("direct refits");
Trace solved_refits("solved refits");

Indices columns_of(const PathPoint& point, Index p) {
  Indices columns = point.support;
  if (point.intercepts.size() == 1) return columns;
  for (Index& j : columns) j %= p;
  std::ranges::sort(columns);
  columns.erase(std::ranges::unique(columns).begin(), columns.end());
  return columns;
}

PathPoint blend(const PathPoint& penalised, const PathPoint& refit, double gamma) {
  PathPoint point = refit;
  if (gamma == 0) return point;
  point.support.clear();
  point.coefs.clear();
  std::ranges::set_union(penalised.support, refit.support, std::back_inserter(point.support));
  const auto next = [](const PathPoint& from, Index& k, Index j) {
    return k < std::ssize(from.support) && from.support[k] == j ? from.coefs[k++] : 0;
  };
  Index in_refit = 0;
  Index in_penalised = 0;
  for (const Index j : point.support)
    point.coefs.push_back(
        std::lerp(next(refit, in_refit, j), next(penalised, in_penalised, j), gamma));
  for (Index k = 0; k < std::ssize(point.intercepts); ++k)
    point.intercepts[k] = std::lerp(refit.intercepts[k], penalised.intercepts[k], gamma);
  return point;
}

}  // namespace

Relaxation::Relaxation(const Penalty& penalty, Index p, Index freedom, double scale, Track track)
    : bounds_(penalty.terms()), p_(p), freedom_(freedom), scale_(scale), track_(std::move(track)) {
  for (Term& term : bounds_) term.l1 = term.l2 = 0;
}

std::shared_ptr<PathPoint> Relaxation::refit(Tracker& penalised, const PathPoint& point,
                                             Stopping stopping) {
  Indices columns = columns_of(point, p_);
  if (columns.empty()) return std::make_shared<PathPoint>(point);
  if (columns == columns_) return last_;
  columns_ = std::move(columns);
  if (is_hopeless() || !point.solution.separators.empty()) return last_ = nullptr;
  std::optional<PathPoint> fit = penalised.refit(columns_);
  (fit ? direct_refits : solved_refits).count();
  if (!fit) fit = solve(point, stopping);
  if (fit && kEpsilon * fit->term_size <= kMostRounding * scale_)
    return last_ = std::make_shared<PathPoint>(std::move(*fit));
  unpenalised_.reset();  // It has gone far from any useful start.
  return last_ = nullptr;
}

bool Relaxation::is_hopeless() const {
  if (std::ssize(columns_) > freedom_) return true;
  return separations_ < kMostSeparations
             ? separations_ > 0 && std::ranges::includes(columns_, separating_)
             : columns_.size() >= separating_.size();
}

// The fit at alpha = 0, with every other column held at zero.
std::optional<PathPoint> Relaxation::solve(const PathPoint& point, Stopping stopping) {
  Terms terms = bounds_;
  for (Index first = 0; first < p_ * std::ssize(point.intercepts); first += p_) {
    std::fill_n(terms.begin() + first, p_, Term{0, 0, 0, 0});
    for (const Index j : columns_) terms[first + j] = bounds_[first + j];
  }
  auto penalty = std::make_unique<SeparablePenalty>(std::move(terms));
  if (unpenalised_) {
    unpenalised_->reweight(std::move(penalty));
  } else {
    unpenalised_ = track_(std::move(penalty), point);
  }
  stopping.quits_if_unbounded = true;
  PathPoint refit = unpenalised_->solve(0, stopping);
  if (refit.solution.separators.empty()) {
    separations_ = 0;
    return refit;
  }
  ++separations_;
  separating_ = columns_;
  return std::nullopt;
}

Path blended(const Path& path, std::span<const double> gammas) {
  Path blends{.target_scale = path.target_scale};
  for (const double gamma : gammas) {
    for (Index k = 0; k < std::ssize(path.points); ++k) {
      const PathPoint& point = path.points[k];
      const auto& refit = path.refits[k];
      blends.points.push_back(refit ? blend(point, *refit, gamma) : point);
    }
  }
  return blends;
}

}  // namespace regfast
