#include "solver/steps/support_step.hpp"

#include <algorithm>
#include <utility>

#include "core/cost.hpp"
#include "core/run.hpp"
#include "core/trace.hpp"
#include "core/tuning.hpp"
#include "solver/certificate.hpp"

namespace regfast {
namespace {

// Rounds in a row whose entering columns may all be dropped again. Only rounding causes a second.
constexpr int kMostFutileRounds = 3;

Trace support_steps("support steps");

}  // namespace

// The new entries of the Hessian and of the factor, a few solves, and one more for each drop.
Price SupportStep::price(const Iterate& x, IndexSpan moving, Index entering) const {
  const double k = real(std::ssize(moving));
  const double kept = is_outdated(x) ? 0 : std::min(real(factor_.size()), k);
  const double slowness =
      kept > 0 ? 2 : 1;  // Appending runs at half the speed of one factorisation.
  const double factoring = slowness * (k * k * k - kept * kept * kept) / 6 * cost::kBlocked;
  const double solving = 1.5 * k * k * cost::kCached;
  const double drops = tuning::kDropRate * real(entering) * solving;
  return {x.quadratic.hessian_cost(moving) + factoring + 3 * solving + drops, drops};
}

void SupportStep::forget() {
  factor_.clear();
  factor_.reset_rank_threshold();
}

void SupportStep::reweight(bool has_l2) {
  if (std::exchange(has_l2_, has_l2) || has_l2) forget();
}

// Each round lets some columns enter, and then descends to the minimum on the members. The step
// ends when none enters after a descent or, while refining, when refinement has converged too.
StepStatus SupportStep::minimise(Iterate& x, IndexSpan columns, Index most_free, bool must_refine) {
  support_steps.count();
  trends_.resize(x.quadratic.size());
  const bool is_new_alpha = x.alpha != factor_alpha_;
  synchronise(x);
  admit_in_bulk(x, columns);
  bool refines = must_refine;  // and from the first round in which rounding is at issue
  double decrement = kInfinity;
  int futile = 0;
  for (int round = 0; round < tuning::kMostRounds && factor_.size() <= most_free; ++round) {
    refines = refines || factor_.is_ill_conditioned() || admission_.has_met_flat_direction();
    // Entering columns can undo each other, but one alone is sure to gain.
    const auto verdict = round == 0 ? admit_first(x, columns, is_new_alpha, refines)
                                    : admit_more(x, columns, futile > 0, refines);
    if (verdict == Admission::Verdict::gram_too_inaccurate) {
      x.commit();
      return StepStatus::gram_too_inaccurate;
    }

    const double last_decrement = std::exchange(decrement, kInfinity);
    if (verdict == Admission::Verdict::refused && round > 0) {
      if (!refines) return StepStatus::solved;
      if (const auto status = judge_refinement(x, last_decrement)) return *status;
      decrement = factor_.decrement();
    }
    if (!descend(x)) break;
    futile = admission_.was_undone(x) ? futile + 1 : 0;
    if (futile == kMostFutileRounds) return refines ? StepStatus::refined : StepStatus::solved;
  }
  return StepStatus::unfinished;
}

Admission::Verdict SupportStep::admit_first(Iterate& x, IndexSpan columns, bool is_new_alpha,
                                            bool refines) {
  const bool is_model = fidelity_ == Fidelity::model;
  x.refresh(x.working);
  factor_.load(x);
  const Index free = list_candidates(x, columns, is_new_alpha, refines);
  // Under a new model the free columns violate too, and so do their duplicates. They move first.
  if (is_model && !is_new_alpha && factor_.size() + free > 0) candidates_.resize(free);
  if (!refines) fill_ahead(x);
  const Index quota = free + tuning::most_entering(factor_.size() + free);
  return admission_.admit(x, factor_, candidates_, quota, refines || is_model);
}

Admission::Verdict SupportStep::admit_more(Iterate& x, IndexSpan columns, bool one_only,
                                           bool refines) {
  if (refines) {  // Otherwise the descent has left the members' slopes known well enough.
    x.refresh(x.working);
    factor_.load(x);
  }
  const Index free = list_candidates(x, columns, false, refines);
  const Index quota = free + (one_only ? 1 : tuning::most_entering(factor_.size() + free));
  return admission_.admit(x, factor_, candidates_, quota, refines);
}

// Iterative refinement goes on while it halves the distance to the minimum. If it stalls, and
// rounding in the slopes does not explain that, the factor is faulty, and is rebuilt with every
// pivot checked.
std::optional<StepStatus> SupportStep::judge_refinement(const Iterate& x, double last_decrement) {
  const double decrement = factor_.decrement();
  if (decrement <= x.noise()) return StepStatus::refined;
  if (!(decrement >= last_decrement / 2)) return std::nullopt;
  const auto is_rounding = [&](Index j) { return KktTest::of(x, j).excess() <= 0; };
  if (std::ranges::all_of(factor_.members(), is_rounding) || rebuilt_alpha_ == x.alpha)
    return StepStatus::refined;
  rebuilt_alpha_ = x.alpha;
  admission_.check_every_pivot();
  factor_.clear();
  return StepStatus::unfinished;
}

// Sweeps may have zeroed some members, and a new alpha changes the diagonal under an L2 penalty.
void SupportStep::synchronise(const Iterate& x) {
  Indices gone = all_indices(factor_.size());
  std::erase_if(gone, [&](Index i) { return x.is_free(factor_.members()[i]); });
  if (is_outdated(x) || std::ssize(gone) > tuning::most_dropped(factor_.size())) {
    factor_.clear();
  } else {
    factor_.remove(gone);
  }
  factor_alpha_ = x.alpha;
}

// Where no column is in doubt and no pivot is small, admission one by one would take them all.
void SupportStep::admit_in_bulk(const Iterate& x, IndexSpan columns) {
  if (factor_.size() > 0 || std::ssize(columns) < tuning::kLeastBulk) return;
  Indices free;
  std::ranges::copy_if(columns, std::back_inserter(free), [&](Index j) { return x.is_free(j); });
  const auto needs_care = [&](Index j) { return admission_.checks_pivot(x, j); };
  const auto careful = std::ranges::stable_partition(free, std::not_fn(needs_care));
  free.erase(careful.begin(), careful.end());
  if (std::ssize(free) < tuning::kLeastBulk) return;
  const HessianView hessian = x.quadratic.hessian(free);
  std::ranges::sort(free, {}, [&](Index j) { return hessian.slots[j]; });
  factor_.assign(x, free, Admission::kSmallPivot);
}

// A pass over the members' columns costs as much as a dozen new columns of the Hessian. So it also
// serves those that are nearest to entering.
void SupportStep::fill_ahead(const Iterate& x) {
  if (factor_.size() < tuning::kLeastBulk || !x.quadratic.affords_factor()) return;
  Indices wanted = factor_.members();
  const double idle_cost = x.quadratic.hessian_cost(wanted);
  wanted.insert(wanted.end(), candidates_.begin(), candidates_.end());
  if (x.quadratic.hessian_cost(wanted) <= idle_cost) return;
  std::vector<Ranked> nearest;
  for (const Index j : outsiders_) {
    if (!x.is_free(j)) nearest.push_back({x.violation(j).amount / x.quadratic.norm(j), j});
  }
  keep_highest(nearest, std::ssize(candidates_) + tuning::filled_ahead(factor_.size()));
  for (const Ranked& each : nearest) {
    if (std::ranges::count(candidates_, each.column) == 0) wanted.push_back(each.column);
  }
  x.quadratic.hessian(wanted);
}

// A lower alpha alone makes many columns violate, most of which will not once the support has
// moved. Slopes are piecewise linear in alpha, so each is judged by repeating its last change.
bool SupportStep::is_expected_to_enter(const Iterate& x, Index j) {
  const Trend last = std::exchange(trends_[j], {alpha_count_, x.slope[j]});
  const double change = last.alpha_count == alpha_count_ - 1 ? x.slope[j] - last.slope : 0;
  return x.term(j).violation(x.beta[j], x.slope[j] + change).amount > 0;
}

// Lists the free columns that are not yet members, and counts them. Violators follow, worst first.
Index SupportStep::list_candidates(Iterate& x, IndexSpan columns, bool uses_trends, bool refines) {
  alpha_count_ += uses_trends ? 1 : 0;
  outsiders_.clear();
  std::ranges::copy_if(columns, std::back_inserter(outsiders_),
                       [&](Index j) { return !factor_.contains(j); });
  x.refresh(outsiders_);
  candidates_.clear();
  violators_.clear();
  for (const Index j : outsiders_) {
    if (x.is_free(j)) {
      candidates_.push_back(j);
    } else if (!uses_trends || is_expected_to_enter(x, j)) {
      const Violation violation = x.violation(j);
      if (violation.amount > x.floor(j) || (refines && x.is_in_doubt(j, violation)))
        violators_.push_back({violation.amount / x.quadratic.norm(j), j});
    }
  }
  // Whatever follows a refined pivot needs refining too, so the columns that may need it come last.
  if (fidelity_ == Fidelity::model)
    std::ranges::stable_partition(candidates_, [&](Index j) { return !x.is_weak(j); });
  const Index free = std::ssize(candidates_);
  if (!refines) keep_highest(violators_, tuning::most_entering(factor_.size() + free));
  std::ranges::sort(violators_, std::less());
  for (const Ranked& violator : violators_) candidates_.push_back(violator.column);
  return free;
}

// At the edge of numerical rank, a descent can land where rounding outweighs what it gains. It is
// then undone, which gives false, and columns must be more clearly independent from there on.
bool SupportStep::descend(Iterate& x) {
  const auto start = factor_.is_ill_conditioned() ? std::optional(x.snapshot()) : std::nullopt;
  while (true) {
    const double* direction = factor_.newton_step();
    const SupportFactor::Move move = factor_.ratio_test(x, direction, 1, 1);
    checkpoint();
    if (move.blocker >= 0 && !start && factor_.size() >= tuning::kLeastBulk &&
        factor_.project(x, move.length))
      continue;
    factor_.move_members(x, direction, 1, move);
    factor_.advance(move.length);
    if (move.blocker < 0) break;
    factor_.remove(move.blocker);
  }
  x.commit();
  if (!start || !x.revert_if_worse(*start)) return true;
  factor_.clear();
  factor_.raise_rank_threshold();
  return false;
}

}  // namespace regfast
