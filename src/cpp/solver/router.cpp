#include "solver/router.hpp"

#include <algorithm>

#include "core/tuning.hpp"
#include "solver/steps/sweeps.hpp"

namespace regfast {

Router::Router(Iterate& x, Fidelity fidelity)
    : x_(x),
      fidelity_(fidelity),
      solves_to_rounding_(fidelity == Fidelity::exact && x.quadratic.affords_factor()),
      support_step_(x.quadratic.size(), fidelity),
      group_step_(fidelity),
      budget_{tuning::kPathAllowance,
              solves_to_rounding_ ? tuning::kSweepsToRounding : tuning::kSweepsToTolerance} {
  on_reweight();
}

void Router::on_reweight() {
  const bool has_l2 = std::ranges::any_of(x_.penalty().terms(), [](Term t) { return t.l2 > 0; });
  const CentredMatrix* rows = x_.quadratic.rows();
  most_primal_ =
      has_l2 && rows != nullptr ? tuning::most_primal_columns(rows->rows()) : x_.quadratic.size();
  support_step_.reweight(has_l2);
}

double Router::begin(double last_alpha, Stopping stopping) {
  last_alpha_ = last_alpha;
  budget_.allowance = std::max(budget_.allowance, tuning::kAlphaAllowance);
  budget_.swept = 0;
  return solves_to_rounding_ ? tuning::kExactTolerance : stopping.tolerance;
}

// Sweeps can overshoot their tolerance a little after they have measured it, hence the factor of 2.
bool Router::accepts(Certificate& certificate, const Check& check) {
  if (check.last_step == StepStatus::approximate && certificate.converged)
    return !solves_to_rounding_ || certificate.excess <= 2 * tuning::kExactTolerance;
  // A warm start has no factor yet to show whether its weak columns are nearly dependent.
  const auto is_weak = [&](Index j) { return x_.beta[j] != 0 && x_.is_weak(j); };
  if (last_alpha_ == 0 && check.iteration == 0 && std::ranges::any_of(x_.working, is_weak))
    return false;
  return certificate.is_exact && !certificate.has_doubt && !support_step_.is_ill_conditioned();
}

StepStatus Router::minimise(StepRequest request) {
  if (x_.penalty().separable() == nullptr || &x_.quadratic.one_target() != &x_.quadratic)
    return step_on_groups(request);
  const Price exact = price_exact_step(request.is_new_alpha);
  const double each = sweep_cost(x_.quadratic, x_.working);
  // A factor past the memory limit is the last resort: only once sweeps have cost as much in vain.
  const double forecast = std::max(budget_.allowance, budget_.sweeps_needed * each);
  if (exact.total > std::max(is_oversized_ && !has_resorted_ ? 0 : forecast, budget_.swept))
    return sweep(request.tolerance, exact.total, each);
  has_resorted_ = has_resorted_ || is_oversized_;

  budget_.allowance -= exact.total;
  if (exact.avoidable > tuning::kLeastSweeps * each)
    sweep_until(x_, tuning::kSupportTolerance,
                std::min(exact.avoidable, tuning::kMostSweeps * each));
  if (prefers_dual()) return step_in_dual(request, each);
  const Index most_free = x_.alpha > 0 ? most_primal_ : x_.quadratic.size();
  return support_step_.minimise(x_, x_.working, most_free, request.refines);
}

StepStatus Router::minimise_exactly(Indices columns, bool refines) {
  std::erase_if(columns, [&](Index j) { return x_.alpha * x_.penalty().norm_weight(j) > 0; });
  if (columns.empty() || std::ssize(columns) > tuning::kLargestSparseFactor)
    return StepStatus::approximate;
  return support_step_.minimise(x_, columns, x_.quadratic.size(), refines);
}

// The group step's factor cannot tell nearly dependent columns apart, so the support step goes
// first on those that have no penalty to do so.
StepStatus Router::step_on_groups(StepRequest request) {
  Indices weak = x_.working;
  std::erase_if(weak, [&](Index j) { return !x_.is_weak(j); });
  const StepStatus status = minimise_exactly(std::move(weak), request.refines);
  return status == StepStatus::gram_too_inaccurate ? status
                                                   : group_step_.minimise(x_, request.tolerance);
}

// Sweeps are given up as soon as they look set to cost more than the exact step would have.
StepStatus Router::sweep(double tolerance, double exact_cost, double sweep_cost) {
  const double worthwhile =
      std::max(exact_cost, tuning::kSweepOverrun * budget_.sweeps_needed * sweep_cost);
  const double limit = std::min(worthwhile - budget_.swept, tuning::kMostSweeps * sweep_cost);
  const SweepCost cost = sweep_until(x_, tolerance, limit);
  const bool has_given_up = cost.forecast > limit;
  // A model is soon replaced, so a factor would not have spared the sweeps that solved the last.
  if (has_given_up || fidelity_ == Fidelity::exact) budget_.swept += cost.spent;
  if (has_given_up) {
    budget_.sweeps_needed =
        std::min(cost.forecast / sweep_cost, tuning::kMostForecastGrowth * budget_.sweeps_needed);
  }
  return StepStatus::approximate;
}

StepStatus Router::step_in_dual(StepRequest request, double sweep_cost) {
  // The dual loses digits to a small L2 penalty. If its solve was inaccurate, refine with the
  // primal factor.
  if (request.refines && std::ssize(x_.support()) <= tuning::kLargestRefinedDual)
    return support_step_.minimise(x_, x_.working, 2 * tuning::kLargestRefinedDual, true);
  support_step_.release();
  x_.quadratic.forget_hessian();
  const StepStatus status = row_step_.minimise(x_);
  if (status == StepStatus::unfinished)
    sweep_until(x_, request.tolerance, tuning::kMostSweeps * sweep_cost);
  return status == StepStatus::refined && !request.refines ? StepStatus::solved : status;
}

bool Router::prefers_dual() const {
  // Without an L1 penalty, a column at zero is about to be free.
  const auto will_be_free = [&](Index j) {
    const Term term = x_.term(j);
    return x_.is_free(j) || (term.l1 == 0 && term.lower < x_.beta[j] && x_.beta[j] < term.upper);
  };
  return x_.alpha > 0 && std::ssize(x_.working) > most_primal_ &&
         std::ranges::count_if(x_.working, will_be_free) > most_primal_;
}

// The violation, relative to the L1 penalty, that will vanish once the free columns have moved. A
// fall in alpha causes one. So does a new model, in the free columns and in any duplicates of them.
double Router::transient_violation(bool is_new_alpha) const {
  if (is_new_alpha) {
    const bool has_fallen = last_alpha_ > x_.alpha && x_.alpha > 0;
    return has_fallen ? tuning::kTransientViolation * (last_alpha_ / x_.alpha - 1) : 0;
  }
  if (fidelity_ == Fidelity::exact) return 0;
  constexpr double kMargin = 1.01;  // A duplicate's violation is equal only to within rounding.
  double worst = 0;
  for (const Index j : moving_) {
    if (const double l1 = x_.term(j).l1; l1 > 0)
      worst = std::max(worst, x_.violation(j).amount / l1);
  }
  return kMargin * worst;
}

Price Router::price_exact_step(bool is_new_alpha) {
  moving_.clear();
  std::ranges::copy_if(x_.working, std::back_inserter(moving_),
                       [&](Index j) { return x_.is_free(j); });
  const Index free = std::ssize(moving_);
  const double transient = transient_violation(is_new_alpha);
  std::ranges::copy_if(x_.working, std::back_inserter(moving_), [&](Index j) {
    return !x_.is_free(j) && x_.violation(j).amount > transient * x_.term(j).l1;
  });
  const Index entering = std::ssize(moving_) - free;
  const bool in_dual = prefers_dual();
  const Index order = in_dual ? x_.quadratic.rows()->rows() : std::ssize(moving_);
  if (!x_.quadratic.affords_factor() && order > tuning::kLargestSparseFactor)
    return {kInfinity, kInfinity};
  is_oversized_ = !x_.quadratic.affords_factor() &&
                  order * order > tuning::sparse_factor_room(x_.quadratic.entries());
  return in_dual ? row_step_.price(x_, free, entering) : support_step_.price(x_, moving_, entering);
}

}  // namespace regfast
