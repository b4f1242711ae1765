#include "solver/newton.hpp"

#include <algorithm>

#include "core/run.hpp"
#include "solver/certificate.hpp"

namespace regfast {
namespace {

constexpr int kMostHalvings = 60;
// A step that removes less than this share of the objective may have gained only rounding.
constexpr double kLeastGain = 1e-10;
// Steps in a row that may lower neither the objective nor the violation.
constexpr int kPatience = 8;
// At first no trial moves a linear predictor further than this: the quadratic says little out
// there. A far-out row can move further without harm, so the reach grows while it is all that holds
// back.
constexpr double kFirstReach = 30;
constexpr double kReachGrowth = 8;
// Small slopes prove nothing while steps are this long, for the loss may be flattening out for
// ever.
constexpr double kShortStep = 0.5;

// Each such step divides the slopes by e. After this many in a row, from slopes that were already
// within the tolerance, there is no minimum to reach.
constexpr int kLongDrift = 12;
// So it is too if they gain less than this share of the objective.
constexpr double kFlat = 1e-9;

// An older Hessian is kept while each step shrinks the violation by this factor.
double acceptable_rate(double renewal_cost) { return std::clamp(0.02 * renewal_cost, 0.02, 0.5); }

}  // namespace

Newton::Newton(Iterate& x, Expansion& model, const Penalty& penalty)
    : x_(x),
      model_(model),
      is_smooth_(std::ranges::all_of(penalty, &Term::is_smooth)),
      centre_(x.beta),
      reach_(kFirstReach) {
  model_.try_step(1);
  accept();
}

void Newton::accept() {
  x_.commit();
  model_.accept(x_.support(), x_.coefs().data());
  x_.commit();  // The rounding floor depends on the centre.
  for (const Index j : x_.working) centre_[j] = x_.beta[j];
}

Newton::Violations Newton::measure() {
  x_.refresh(x_.working);
  Violations found{0, 0, true};
  for (const Index j : x_.working) {
    const Violation violation{x_.push(j).amount, x_.yardstick(j), x_.floor(j)};
    if (violation.amount <= violation.floor) continue;
    const double relative = violation.amount / violation.yardstick;
    found.worst_near_floor = std::max(found.worst_near_floor, relative);
    if (violation.excess() <= 0) continue;
    found.worst = std::max(found.worst, relative);
    found.is_rounding = false;
  }
  return found;
}

// Backtracks from the iterate towards the centre until the objective is lower, to within rounding.
// Returns the fraction of the way that is left, which is zero if it never was.
double Newton::search(double fraction, int most_halvings) {
  target_.clear();
  double penalty = 0;
  for (const Index j : x_.working) {
    target_.push_back(x_.beta[j]);
    penalty += x_.term(j).value(centre_[j]);
  }
  const double loss = model_.centre_loss();
  const double ceiling = (loss + penalty) * (1 + 16 * kEpsilon) + model_.loss_rounding(x_.noise());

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
      gain_ = 1 - objective / (loss + penalty);
      accept();
      return fraction;
    }
  }
  for (const Index j : x_.working) x_.beta[j] = centre_[j];
  gain_ = 0;
  model_.try_step(0);
  accept();
  return 0;
}

// The intercept's slope is a sum over all rows, so beside sparse columns it is the last to fall. It
// is also far cheaper to put right than they are.
void Newton::settle_intercept(double tolerance) {
  const Glm& glm = model_.glm();
  const Index j = glm.first_intercept();
  const RowExpansion* rows = model_.without_whole_hessian();
  if (rows == nullptr || glm.x.is_dense() || glm.predictors > 1) return;
  if (!glm.has_free_intercept() || x_.is_idle(j)) return;
  for (int trial = 0; trial < 3; ++trial) {
    const auto [step, slope] = rows->intercept_step();
    if (std::abs(slope) <= tolerance / 2 * x_.yardstick(j) || !(std::abs(step) < kShortStep))
      return;
    x_.beta[j] += step;
    x_.commit();
    model_.try_step(1);
    accept();
  }
}

// The Hessian is singular along a move of all predictors alike, so a step can go very far that way
// and lose its digits. The move is taken back before it reaches the predictors.
void Newton::balance() {
  const Glm& glm = model_.glm();
  if (glm.predictors == 1) return;
  const Indices classes = all_indices(glm.predictors);
  for (const Index j : x_.support()) {
    if (j >= glm.x.cols() && j != glm.first_intercept()) continue;
    const Index column = std::min(j, glm.x.cols());
    const auto is_free = [&](Index k) {
      const Index i = glm.coefficient(column, k);
      return x_.beta[i] != 0 && x_.term(i).is_smooth();
    };
    if (std::ranges::all_of(classes, is_free)) glm.balance(column, x_.beta.data());
  }
  x_.commit();
}

// Whether the move from the centre to the iterate is all but wholly one of unpenalised columns,
// away from any bound.
bool Newton::is_unpenalised_move() const {
  double free = 0;
  double penalised = 0;
  for (const Index j : x_.working) {
    if (j >= model_.glm().first_intercept()) continue;
    const Term term = x_.term(j);
    const double bound = x_.beta[j] > centre_[j] ? term.upper : term.lower;
    (term.l1 == 0 && term.l2 == 0 && std::isinf(bound) ? free : penalised) +=
        std::abs(x_.beta[j] - centre_[j]) * x_.quadratic.norm(j);
  }
  return penalised < 0.1 * free;
}

void Newton::try_guess() { search(1, 0); }

// Searches along a step of this size, and returns the fraction that it took.
double Newton::advance(double size) {
  const double first = std::min(1.0, reach_ / size);
  const double fraction = search(first, kMostHalvings);
  if (fraction < first) reach_ = std::max(kFirstReach, fraction * size);
  if (fraction == first && first < 1) reach_ *= kReachGrowth;
  return fraction;
}

// Moves the iterate to the minimum of the expansion, and searches the line to it.
Newton::Step Newton::take_step(double tolerance, double forcing, double worst,
                               const Minimiser& minimise_model) {
  Step step;
  RowExpansion* by_gradients = is_smooth_ ? model_.without_whole_hessian() : nullptr;
  if (by_gradients != nullptr) {
    smooth_step_.minimise(x_, *by_gradients, std::min(0.3, 3 * forcing), tolerance / 2);
  } else {
    step.is_new = model_.focus(x_.working);
    step.is_factored = minimise_model(std::max(tolerance / 2, forcing * worst / 4), step.is_new) !=
                       Outcome::approximate;
    balance();
  }
  step.size = model_.step_size();
  step.is_short = step.size < kShortStep && !smooth_step_.is_damped();
  const double last_size = std::exchange(last_size_, step.size);
  step.is_drift = step.size >= std::max(kShortStep, last_size / 100) && is_unpenalised_move();
  step.fraction = advance(step.size);
  if (by_gradients != nullptr) smooth_step_.adapt(step.fraction);
  settle_intercept(tolerance);
  return step;
}

// A far-out row also takes many long steps, but short ones follow before the slopes have vanished.
void Newton::watch_drift(const Step& step, bool is_within, bool is_rounding) {
  const bool is_drift = step.is_drift && step.fraction > 0;
  const bool is_flat =
      is_within || gain_ <= kFlat || model_.centre_loss() <= kFlat * square(model_.target_norm());
  drift_ = is_drift && is_flat ? drift_ + 1 : std::max(drift_ - kLongDrift / 4, 0);
  is_unbounded_ = is_unbounded_ || drift_ >= (is_rounding ? kLongDrift / 4 : kLongDrift);
}

// The floor is cautious, so steps go on below it for as long as they gain. Huge means without a
// free intercept can lift it over slopes that have much to give.
bool Newton::is_gaining(const Violations& before, const Violations& after, double tolerance) {
  if (after.is_rounding && !is_unbounded_ && gain_ > kLeastGain && x_.is_cancelling()) {
    model_.outdate();
    return true;
  }
  return after.worst_near_floor > tolerance && after.worst_near_floor < before.worst_near_floor / 4;
}

Outcome Newton::minimise(double tolerance, Index most_steps, const Minimiser& minimise_model) {
  tolerance *= model_.aim();
  settle_intercept(tolerance);
  Violations before = measure();
  const double first = before.worst;
  for (Index count = 0; count < most_steps; ++count) {
    checkpoint();
    // The quadratic is solved ever more closely as it becomes a better guide.
    const double forcing = std::min(0.1, std::sqrt(before.worst / std::max(first, 1.0)));
    const Step step = take_step(tolerance, forcing, before.worst, minimise_model);
    const Violations after = measure();
    const bool is_within = after.worst <= tolerance;

    // Only a factor makes the Hessian dear enough to keep.
    const bool is_slow =
        !is_within && after.worst > acceptable_rate(model_.renewal_cost(x_.working)) * before.worst;
    if (!step.is_factored || step.fraction < 1 || !step.is_short || is_slow) model_.outdate();

    watch_drift(step, is_within, after.is_rounding);
    idle_ = gain_ <= kEpsilon && after.worst > before.worst / 2 ? idle_ + 1 : 0;
    if (step.is_new && (step.fraction * step.size == 0 || idle_ >= kPatience))
      return Outcome::settled;
    const bool is_done = after.is_rounding || (is_within && step.is_short) ||
                         (is_unbounded_ && (is_within || gain_ <= kFlat));
    if (is_done && !is_gaining(before, after, tolerance)) return Outcome::approximate;
    before = after;
  }
  return Outcome::unfinished;
}

}  // namespace regfast
