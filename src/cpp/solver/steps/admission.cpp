#include "solver/steps/admission.hpp"

#include <algorithm>

#include "core/run.hpp"
#include "solver/certificate.hpp"

namespace regfast {
namespace {

using Verdict = Admission::Verdict;

// An L2 penalty of this share of the curvature keeps a column's regression on the members bounded.
constexpr double kBoundingL2 = 1e-6;
// A pivot within this multiple of its error may be zero.
constexpr double kZeroPivot = 16;

// Whether the members can already make every move that this column could, at no cost.
bool is_redundant(const Iterate& x, const SupportFactor& factor, Index j) {
  const auto moves_freely = [&](Index i) { return x.term(i).is_smooth() && x.term(i).l2 == 0; };
  if (!moves_freely(j)) return false;
  const Indices aliases = x.quadratic.aliases(j);
  return !aliases.empty() && std::ranges::all_of(aliases, [&](Index i) {
    return factor.contains(i) && moves_freely(i);
  });
}

// Moves along the candidate's null direction until it or a member reaches zero or a bound. Refuses
// if the objective may turn upward before that.
Verdict swap(Iterate& x, SupportFactor& factor, const Candidate& candidate, Violation violation,
             double error) {
  const Index j = candidate.column;
  const Term term = x.term(j);
  const bool is_tie = violation.amount <= error;  // Either way is as good, so go towards zero.
  const double direction = is_tie ? std::copysign(1.0, -x.beta[j]) : violation.direction;
  const double end = is_tie ? term.rest() : term.piece(x.beta[j], direction).end(direction);
  const auto move = factor.ratio_test(x, factor.z(), -direction, std::abs(end - x.beta[j]));
  const double curvature = std::max(candidate.curvature, 0.0);
  const double slope_lost = move.length * (curvature + candidate.error);
  if (!(slope_lost <= std::max(violation.amount, error))) return Verdict::refused;

  factor.move_members(x, factor.z(), -direction, move);
  const double before = x.beta[j];
  x.beta[j] =
      move.blocker < 0 ? end : std::clamp(before + direction * move.length, term.lower, term.upper);
  x.slope[j] += (term.l2 - curvature) * (x.beta[j] - before);
  if (move.blocker < 0) return Verdict::taken;
  factor.remove(move.blocker);
  return Verdict::displaced;
}

}  // namespace

Verdict Admission::admit(Iterate& x, SupportFactor& factor, IndexSpan candidates, Index quota,
                         bool are_fresh) {
  entered_.clear();
  const bool is_sharp = are_fresh && x.quadratic.has_accurate_products();
  residual_norm_ = is_sharp ? x.quadratic.residual_norm() : x.noise() / kRounding;
  const bool fits_exactly = is_sharp && residual_norm_ <= x.noise();
  while (!candidates.empty()) {
    const IndexSpan group = candidates.first(std::min(quota, std::ssize(candidates)));
    const Verdict verdict = offer(x, factor, group);
    if (verdict != Verdict::refused || fits_exactly) return verdict;
    candidates = candidates.subspan(group.size());
  }
  return Verdict::refused;
}

bool Admission::checks_pivot(const Iterate& x, Index j) const {
  const double l2 = x.term(j).l2;
  return checks_every_pivot_ ||
         (x.can_hide_gain(j, x.floor(j)) && l2 < kBoundingL2 * (x.quadratic.curvature(j) + l2));
}

bool Admission::was_undone(const Iterate& x) const {
  return !entered_.empty() && std::ranges::all_of(entered_, [&](const Entry& entry) {
    return x.beta[entry.column] == entry.beta;
  });
}

Verdict Admission::offer(Iterate& x, SupportFactor& factor, IndexSpan group) {
  wanted_ = factor.members();
  wanted_.insert(wanted_.end(), group.begin(), group.end());
  factor.reserve(std::ssize(wanted_));
  const HessianView hessian = x.quadratic.hessian(wanted_);
  Index prepared = 0;
  Index place = 0;  // among those
  for (Verdict verdict = Verdict::refused; !group.empty();) {
    if (place == prepared) {
      checkpoint();
      // Swaps come in runs, and each wastes the rest of its batch.
      prepared =
          verdict == Verdict::displaced ? 1 : std::min(factor.batch_size(), std::ssize(group));
      place = 0;
      factor.prepare(hessian, group.first(prepared));
    }
    const Entry entry{group.front(), x.beta[group.front()]};
    verdict = consider(x, factor, factor.examine(x, hessian, entry.column, place++));
    if (verdict != Verdict::refused) entered_.push_back(entry);
    if (verdict == Verdict::gram_too_inaccurate) return verdict;
    if (verdict == Verdict::displaced) {
      prepared = place;  // The same column is offered again, to the members that are left.
    } else {
      group = group.subspan(1);
    }
  }
  return entered_.empty() ? Verdict::refused : Verdict::taken;
}

// The residual's rounding reaches the slope only through the part of the column that the members do
// not span. A model's error is capped, lest a column be refused that the certificate would fail.
double Admission::slope_error(const Iterate& x, const Candidate& candidate) const {
  const Index j = candidate.column;
  const double pivot = std::sqrt(std::max(candidate.curvature, 0.0) + candidate.error);
  const double error = x.noise() * std::min(pivot, x.quadratic.norm(j)) +
                       kRounding * residual_norm_ * candidate.magnitude;
  return fidelity_ == Fidelity::model ? std::min(error, KktTest::kFloorMargin / 2 * x.floor(j))
                                      : error;
}

// The tests run from the cheapest to the dearest.
Verdict Admission::consider(Iterate& x, SupportFactor& factor, Candidate candidate) {
  const Index j = candidate.column;
  const Term term = x.term(j);
  const auto violation = [&] { return term.violation(x.beta[j], candidate.slope); };
  const auto error = [&] { return slope_error(x, candidate); };
  const auto should_stay = [&] { return !x.is_free(j) && violation().amount <= error(); };
  const bool floor_can_hide = x.can_hide_gain(j, x.floor(j));
  if (!x.is_free(j) && !floor_can_hide && violation().amount <= x.floor(j)) return Verdict::refused;
  if (is_redundant(x, factor, j)) return Verdict::refused;

  // The errors are far above their first estimates if the regression z on the members is large.
  const double diagonal = x.quadratic.curvature(j) + term.l2;
  if (checks_pivot(x, j) || candidate.curvature < kSmallPivot * diagonal)
    factor.regress(x, candidate);

  if (!candidate.is_reliable()) {
    // Under a clear L1 penalty, a pivot that may be zero can be taken for zero.
    if (candidate.curvature <= kZeroPivot * candidate.error && !x.can_hide_gain(j, error())) {
      if (should_stay()) return Verdict::refused;
      const Verdict verdict = swap(x, factor, candidate, violation(), error());
      if (verdict != Verdict::refused) return verdict;
    }
    if (!x.quadratic.has_accurate_products()) return Verdict::gram_too_inaccurate;
    factor.refine_pivot(x, candidate);
  }
  if (should_stay()) return Verdict::refused;
  if (!candidate.is_reliable()) return swap(x, factor, candidate, violation(), error());
  // Along so flat a direction, a slope of mere rounding would send the step far outside the model.
  if (fidelity_ == Fidelity::model && candidate.is_refined && violation().amount <= error()) {
    has_met_flat_direction_ = true;
    return Verdict::refused;
  }
  factor.append(x, candidate, term.piece(x.beta[j], violation().direction));
  return Verdict::taken;
}

}  // namespace regfast
