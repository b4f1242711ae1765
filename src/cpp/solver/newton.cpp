#include "solver/newton.hpp"

#include <algorithm>

#include "core/run.hpp"
#include "solver/certificate.hpp"

namespace regfast {
namespace {

// Steps between two checks of all columns.
constexpr int kMostSteps = 50;
constexpr int kMostHalvings = 60;
// No first trial moves a linear predictor further than this: the quadratic says little out there.
constexpr double kLongestStep = 30;
// Small slopes prove nothing while steps are this long, for the loss may be flattening out for
// ever.
constexpr double kShortStep = 0.5;

// An older Hessian is kept while each step shrinks the violation by this factor.
double acceptable_rate(double renewal_cost) { return std::clamp(0.02 * renewal_cost, 0.02, 0.5); }

}  // namespace

Newton::Newton(Iterate& x, Expansion& model, const Penalty& penalty)
    : x_(x),
      model_(model),
      is_smooth_(!model.is_complete() && std::ranges::all_of(penalty, &Term::is_smooth)),
      centre_(x.beta) {
  model_.try_step(1);
  accept();
}

void Newton::accept() {
  x_.commit();
  model_.accept(x_.support(), x_.coefs().data());
  for (const Index j : x_.working) centre_[j] = x_.beta[j];
}

Newton::Violations Newton::measure() {
  x_.refresh(x_.working);
  Violations found{0, true};
  for (const Index j : x_.working) {
    const Violation violation{x_.push(j).amount, x_.yardstick(j), x_.floor(j)};
    if (violation.excess() <= 0) continue;
    found = {std::max(found.worst, violation.amount / violation.yardstick), false};
  }
  return found;
}

// Backtracks from the iterate towards the centre until the objective is lower, to within rounding.
// Returns the fraction of the way that is left, which is zero if it never was.
double Newton::search(int most_halvings) {
  target_.clear();
  double penalty = 0;
  for (const Index j : x_.working) {
    target_.push_back(x_.beta[j]);
    penalty += x_.term(j).value(centre_[j]);
  }
  const double loss = model_.centre_loss();
  const double ceiling =
      (loss + penalty) * (1 + 16 * kEpsilon) + x_.noise() * std::sqrt(2 * std::abs(loss));
  double fraction = std::min(1.0, kLongestStep / model_.step_size());
  for (int halvings = 0; halvings <= most_halvings; ++halvings, fraction /= 2) {
    double objective = model_.try_step(fraction);
    for (Index k = 0; k < std::ssize(target_); ++k) {
      const Index j = x_.working[k];
      const Term term = x_.term(j);
      const double between = centre_[j] + fraction * (target_[k] - centre_[j]);
      x_.beta[j] = fraction == 1 ? target_[k] : std::clamp(between, term.lower, term.upper);
      objective += term.value(x_.beta[j]);
    }
    if (objective <= ceiling) {
      accept();
      return fraction;
    }
  }
  for (const Index j : x_.working) x_.beta[j] = centre_[j];
  x_.commit();
  return 0;
}

// The intercept's slope is a sum over all rows, so beside sparse columns it is the last to fall. It
// is also far cheaper to put right than they are.
void Newton::settle_intercept(double tolerance) {
  const Glm& glm = model_.glm();
  const Index j = glm.first_intercept();
  if (glm.x.is_dense() || glm.size() != j + 1 || x_.is_idle(j) || model_.is_complete()) return;
  for (int trial = 0; trial < 3; ++trial) {
    const auto [step, slope] = model_.intercept_step();
    if (std::abs(slope) <= tolerance / 2 * x_.yardstick(j) || !(std::abs(step) < kShortStep))
      return;
    x_.beta[j] += step;
    x_.commit();
    model_.try_step(1);
    accept();
  }
}

void Newton::try_guess() { search(0); }

Outcome Newton::minimise(double tolerance, const Minimiser& minimise_model) {
  is_unbounded_ = false;
  settle_intercept(tolerance);
  Violations before = measure();
  const double first = before.worst;
  for (int step = 0; step < kMostSteps; ++step) {
    checkpoint();
    // The quadratic is solved ever more closely as it becomes a better guide.
    const double forcing = std::min(0.1, std::sqrt(before.worst / std::max(first, 1.0)));
    bool is_new = true;
    bool is_exact = false;
    if (is_smooth_) {
      smooth_step_.minimise(x_, model_, std::min(0.3, 3 * forcing), tolerance / 2);
    } else {
      is_new = model_.focus(x_.working);
      is_exact = minimise_model(std::max(tolerance / 2, forcing * before.worst / 4), is_new) !=
                 Outcome::approximate;
    }
    const double size = model_.step_size();
    const double fraction = search(kMostHalvings);
    settle_intercept(tolerance);
    const Violations after = measure();

    // Only a factor makes the Hessian dear enough to keep.
    const bool is_slow =
        after.worst > acceptable_rate(model_.renewal_cost(x_.working)) * before.worst;
    const bool is_within = after.worst <= tolerance;
    if (!is_exact || fraction < 1 || size >= kShortStep || (is_slow && !is_within))
      model_.outdate();
    if (is_new && (fraction == 0 || size == 0)) return Outcome::settled;
    if (after.is_rounding) is_unbounded_ = size * fraction >= kShortStep && before.worst < 1e-3;
    if (after.is_rounding || (is_within && size < kShortStep)) return Outcome::approximate;
    before = after;
  }
  return Outcome::unfinished;
}

}  // namespace regfast
