#include "fit/path.hpp"

#include <algorithm>

#include "core/run.hpp"

namespace regfast {
namespace {

// No alpha zeroes a ridge fit, so its grid is that of this mix.
constexpr double kLeastGridRatio = 1e-3;
// Every alpha gives the same fit when no column has a slope. The grid is then scikit-learn's.
constexpr double kDegenerateAlpha = 1e-15;

}  // namespace

Vector geometric_grid(double top, double ratio, Index count) {
  Vector alphas(count, top);
  for (Index k = 1; k < count; ++k) alphas[k] *= std::pow(ratio, real(k) / real(count - 1));
  return alphas;
}

Plan Model::plan(const PathSpec& spec) {
  const Grid& grid = spec.grid;
  if (!grid.values.empty()) return {{grid.values.begin(), grid.values.end()}, {}};

  PenaltySpec mix = spec.penalty;
  if (mix.l1_ratio == 0) mix.l1_ratio = kLeastGridRatio;
  const Penalty terms = penalty(mix, 1);
  Penalty frozen = terms;
  for (Term& term : frozen) {
    if (term.l1 > 0) term = {0, 0, term.rest(), term.rest()};
  }
  const auto tracker = track(frozen, Vector(size(), 0.0));
  const bool is_unbounded = tracker->solve(0, spec.stopping).solution.is_unbounded;
  const Vector& coefs = tracker->coefs();
  const Vector& slopes = tracker->slopes();
  double top = 0;
  for (Index j = 0; j < size(); ++j) {
    const Term& term = terms[j];
    const Push push = Term{0, 0, term.lower, term.upper}.push(coefs[j], slopes[j]);
    if (term.l1 > 0 && push.amount > tracker->floor(j)) top = std::max(top, push.amount / term.l1);
  }
  return {
      top > 0 ? geometric_grid(top, grid.ratio, grid.count) : Vector(grid.count, kDegenerateAlpha),
      coefs, is_unbounded};
}

Path Model::fit(const PathSpec& spec, const Plan& plan) {
  Path path{{}, target_scale()};
  if (plan.alphas.empty()) return path;
  const Penalty terms = penalty(spec.penalty, plan.alphas.back());
  const auto tracker = track(terms, plan.start.empty() ? Vector(size(), 0.0) : plan.start);
  for (const double alpha : plan.alphas) {
    PathPoint point = tracker->solve(alpha, spec.stopping);
    if (std::ssize(point.support) > spec.most_nonzero) break;
    point.solution.is_unbounded = point.solution.is_unbounded || plan.is_unbounded;
    path.points.push_back(std::move(point));
    count_progress();
  }
  return path;
}

}  // namespace regfast
