#include "glm/newton.hpp"

#include <algorithm>

#include "core/run.hpp"
#include "core/trace.hpp"
#include "glm/gauge.hpp"

namespace regfast {
namespace {

// The Newton decrement may be this share of the objective, times the tolerance.
constexpr double kDecrementShare = 0.01;
// A gain or a loss below this share of the objective, or of the null loss, is as good as none.
constexpr double kFlat = 1e-9;
// A ceiling is at least this share of the null loss, whose size may depend on the units of y.
constexpr double kLeastCeiling = 1e-6;
// An exact step that was undone is tried again, with a stricter test of rank, this many times.
constexpr int kMostRetries = 4;

Trace newton_steps("Newton steps");

// One, for scikit-learn's test is that no slope exceeds the tolerance itself. For a huge loss that
// would be a test of rounding errors.
double column_ceiling(const Expansion& model) {
  return std::max(1.0, kLeastCeiling * square(model.target_norm()) / model.glm().loss().unit());
}

}  // namespace

bool is_smooth_problem(const Glm& glm, Penalty& penalty) {
  if (penalty.separable() == nullptr) return false;
  const Terms& terms = penalty.terms();
  Index held = 0;
  for (Index j = 0; j < glm.size(); ++j) {
    if (terms[j].is_smooth()) continue;
    ++held;
    for (Index k = 0; k < glm.predictors; ++k) {
      const Term& term = terms[glm.coefficient(glm.column_of(j), k)];
      if (term.lower != 0 || term.upper != 0) return false;
    }
  }
  // If most are held, passes over all of X are a dear way to fit the rest.
  return 2 * held <= glm.first_intercept();
}

Newton::Newton(Iterate& x, Expansion& model)
    : x_(x),
      model_(model),
      glm_(model.glm()),
      search_(x, model),
      router_(x, Fidelity::model),
      centre_slopes_(x.beta.size()) {
  read_penalty();
}

void Newton::on_reweight() {
  search_.jump();
  router_.on_reweight();
  drift_ = Drift();
  decrement_.reset();
  read_penalty();
}

void Newton::read_penalty() {
  is_smooth_ = is_smooth_problem(glm_, x_.penalty());
  const double ceiling = column_ceiling(model_);
  x_.tightening.ceilings.assign(glm_.size(), ceiling);
  least_l1_scale_ = least_unpenalised_scale_ = kInfinity;
  for (Index j = 0; j < glm_.x.cols(); ++j) {
    const Term& term = x_.penalty().even_terms()[j];
    const double origin = std::abs(glm_.origin()[j]);
    const double scale = x_.unpenalised_scale(j);
    if (scale == 0 || term.is_fixed()) continue;
    if (term.l1 > 0) least_l1_scale_ = std::min(least_l1_scale_, term.l1 / std::max(1.0, origin));
    if (term.l1 == 0)
      least_unpenalised_scale_ =
          std::min(least_unpenalised_scale_, std::min(scale, ceiling) / origin);
  }
}

// An intercept's slope adds to column j's, times the origin that was taken off that column. So its
// ceiling is a quarter of the least of a column's and kkt_scale(j) / |origin_j|.
void Newton::set_ceilings() {
  const double least = std::min({column_ceiling(model_), least_unpenalised_scale_,
                                 x_.alpha > 0 ? x_.alpha * least_l1_scale_ : kInfinity});
  Vector& ceilings = x_.tightening.ceilings;
  std::fill(ceilings.begin() + glm_.first_intercept(), ceilings.end(), least / 4);
}

double Newton::begin(double last_alpha, Stopping stopping) {
  set_ceilings();
  most_steps_ = std::clamp<Index>(stopping.most_iterations / tuning::kMaxIterPerNewtonStep, 1,
                                  tuning::kMostNewtonSteps);
  quits_if_unbounded_ = stopping.quits_if_unbounded;
  if (x_.alpha != last_alpha) decrement_.reset();
  return router_.begin(last_alpha, stopping);
}

bool Newton::accepts(Certificate& certificate, const Check& check) {
  if (must_quit()) return true;
  if (drift_.is_unbounded() && check.iteration >= tuning::kMostUnboundedChecks) {
    certificate = certify(x_, check.examined, check.tolerance, true);
    return true;
  }

  // A weak column must have had a part in a step at this alpha, and that step's decrement counts as
  // a violation.
  bool has_doubt = std::ranges::any_of(check.examined.subspan(x_.working.size()), [&](Index j) {
    return x_.is_weak(j) && x_.violation(j).amount > -x_.floor(j);
  });
  if (has_weak_columns()) {
    has_doubt = has_doubt || !decrement_;
    const double gain = drift_.is_unbounded() ? 0 : decrement_.value_or(0);
    certificate.kkt = std::max(certificate.kkt, gain);
    if (gain > check.tolerance) certificate.converged = certificate.is_exact = false;
  }
  if (has_doubt) return false;

  if (check.last_step == StepStatus::approximate && certificate.converged) return true;
  // The start may be optimal already. Without a penalty, though, only a step can tell a minimum
  // from a loss that is flattening out. And steps may gain within the floor's cautious margin.
  return check.iteration == 0 && (certificate.is_exact || (x_.alpha > 0 && certificate.converged &&
                                                           certificate.kkt <= check.tolerance));
}

StepStatus Newton::minimise(StepRequest request) {
  // The line search compares losses that have rounded alike, so it needs the centre's from the
  // rows.
  if (std::exchange(is_foretold_, false)) search_.jump();
  const double tolerance = request.tolerance * model_.aim();
  if (request.is_new_alpha && solve_by_quasi_newton(tolerance / tuning::kAim))
    return StepStatus::approximate;
  step_intercept(tolerance);
  Violations before = measure();
  const double first = std::max(before.clear, 1.0);
  for (Index count = 0; count < most_steps_; ++count) {
    checkpoint();
    // The expansion is minimised ever more closely as it becomes a better guide.
    const double forcing = std::min(tuning::kLoosestForcing, std::sqrt(before.clear / first));
    const double last_decrement = count > 0 ? decrement_.value_or(0) : kInfinity;
    const Step step =
        take_step(tolerance, forcing, before.clear, request.is_new_alpha && count == 0);
    const Violations after = measure();

    // Only a factor makes the Hessian dear enough to keep, and only while the steps converge fast.
    const double rate = tuning::acceptable_rate(model_.renewal_cost(x_.working));
    const bool is_slow =
        after.clear > std::max(tolerance, rate * before.clear) ||
        (decrement_ > std::max(tolerance, rate * last_decrement) && has_weak_columns());
    if (!step.is_factored || step.fraction < 1 || !step.is_short || is_slow) model_.outdate();

    const bool is_flat = after.clear <= tolerance || search_.gain() <= kFlat || has_vanished();
    drift_.record(step.fraction > 0, is_flat, after.is_rounding);
    if (must_quit()) return StepStatus::approximate;
    if (has_stalled(step, before, after, tolerance)) return StepStatus::stalled;

    // Resolving weak columns is dear, so it waits until the slopes have nothing more to show.
    must_resolve_ = after.clear <= tolerance && !drift_.is_unbounded() && may_hide_gain();
    if (is_finished(step, before, after, tolerance)) return StepStatus::approximate;
    before = after;
  }
  return StepStatus::unfinished;
}

bool Newton::has_stalled(const Step& step, const Violations& before, const Violations& after,
                         double tolerance) {
  const bool was_futile = search_.gain() <= kEpsilon && after.clear >= before.clear / 2;
  stalled_steps_ = was_futile ? stalled_steps_ + 1 : 0;
  // Under a loose tolerance there may be no step to take, though a tighter one would find it.
  const bool is_content = after.clear <= tolerance && !after.is_rounding && !has_weak_columns();
  return step.has_new_hessian && !is_content &&
         (step.fraction * step.size == 0 || stalled_steps_ >= tuning::kMostStalledSteps);
}

bool Newton::is_finished(const Step& step, const Violations& before, const Violations& after,
                         double tolerance) const {
  // The floor is cautious, so steps go on below it for as long as they gain.
  if (after.any > tolerance && after.any < before.any / tuning::kWorthwhileReduction) return false;
  const bool is_within = after.clear <= tolerance;
  const double gain = search_.gain();
  if (drift_.is_unbounded() && (is_within || gain <= kFlat) && gain <= tolerance) return true;

  if (decrement_ > tolerance && has_weak_columns()) return false;
  if (!step.is_resolved && !drift_.is_unbounded() && may_hide_gain()) return false;
  return after.is_rounding ? !drift_.is_drifting() : is_within && step.is_short;
}

void Newton::place(double alpha, const Vector& coefs, const Sums& sums, Stopping stopping) {
  x_.alpha = alpha;
  decrement_.reset();
  begin(/*last_alpha=*/alpha, stopping);  // A step from here starts no new alpha.
  x_.working = all_indices(glm_.size());
  x_.penalty().complete_blocks(x_.working);
  for (Index j = 0; j < glm_.size(); ++j)
    x_.beta[j] = std::clamp(coefs[j], x_.term(j).lower, x_.term(j).upper);
  search_.jump(sums);
  is_foretold_ = true;
}

void Newton::renew_hessian() {
  model_.outdate();
  model_.prepare_hessian(x_.working);
  router_.on_new_hessian();
}

void Newton::minimise_expansion(double tolerance) {
  minimise_model(tolerance, false);
  fix_gauge(glm_, x_);
}

// The model is minimised to half the tolerance, which leaves the other half for its own error.
Newton::Step Newton::take_step(double tolerance, double forcing, double violation,
                               bool is_new_alpha) {
  newton_steps.count();
  Step step;
  RowExpansion* by_gradients = is_smooth_ ? model_.as_matrix_free() : nullptr;
  if (by_gradients != nullptr) {
    const SmoothStep::Goal goal{
        .forcing = forcing * tuning::kLoosestGradientForcing / tuning::kLoosestForcing,
        .tolerance = tolerance / 2,
        .gain = square(tolerance) * model_.centre_loss()};
    step.is_resolved = smooth_step_.minimise(x_, *by_gradients, goal, must_resolve_);
  } else {
    step.has_new_hessian = model_.prepare_hessian(x_.working);
    if (step.has_new_hessian) router_.on_new_hessian();
    step.is_factored =
        minimise_model(std::max(tolerance / 2, forcing * violation / 4), is_new_alpha);
    const Index measured = std::ssize(x_.working);
    fix_gauge(glm_, x_);
    for (const Index j : IndexSpan(x_.working).subspan(measured))
      centre_slopes_[j] = model_.centre_slope(j);
  }
  decrement_ = decrement() / kDecrementShare;
  step.size = model_.step_size();
  step.is_short = step.size < tuning::kShortStep && !smooth_step_.is_damped();
  drift_.inspect(glm_, x_, search_.centre(), step.size);
  step.fraction = search_.advance(step.size);
  if (by_gradients != nullptr) smooth_step_.adapt(step.fraction, step.fraction * step.size);
  step_intercept(tolerance);
  return step;
}

// Where an L2 penalty holds every column, slopes are proof enough.
bool Newton::suits_quasi_newton() const {
  return is_smooth_ && glm_.loss().is_row_wise() && !has_weak_columns();
}

// A round that fails the check has been misled by rounding, and the next starts from the truth.
bool Newton::solve_by_quasi_newton(double tolerance) {
  constexpr int kMostRounds = 3;
  RowExpansion* rows = model_.with_rows();
  if (rows == nullptr || !suits_quasi_newton()) return false;
  const double passes =
      std::min(rows->quasi_newton_passes(), real(tuning::kGradientsPerStep * most_steps_));
  if (passes == 0) return false;
  QuasiNewton& method = quasi_newton_ ? *quasi_newton_ : quasi_newton_.emplace(x_, *rows);
  method.begin(passes);
  x_.refresh(x_.working);
  const double aim =
      std::max(tuning::kQuasiNewtonAim * tolerance, tuning::kLeastQuasiNewtonTolerance);
  bool is_solved = false;
  for (int round = 0; round < kMostRounds && !is_solved; ++round) {
    rows->release_rows();
    const bool has_arrived = method.minimise(aim);
    search_.try_jump();
    if (!has_arrived) break;
    is_solved = measure().clear <= tolerance;
    if (aim > tolerance) break;
  }
  method.end();
  return is_solved;
}

// Tells whether it took a factor. Sweeps cannot see what weak columns hide, so an exact step on
// those follows them.
bool Newton::minimise_model(double tolerance, bool is_new_alpha) {
  Indices weak = x_.working;
  std::erase_if(weak, [&](Index j) { return !x_.is_weak(j); });
  const bool has_doubt = std::ranges::any_of(weak, [&](Index j) {
    return !x_.is_free(j) && std::abs(x_.violation(j).amount) <= x_.floor(j);
  });
  StepStatus status = router_.minimise(
      {.tolerance = tolerance, .is_new_alpha = is_new_alpha, .refines = has_doubt});
  for (int retry = 0; retry < kMostRetries && status == StepStatus::unfinished; ++retry)
    status =
        router_.minimise({.tolerance = tolerance, .is_new_alpha = false, .refines = has_doubt});
  if (status != StepStatus::approximate) return true;
  if (has_weak_columns()) router_.minimise_exactly(weak, has_doubt);
  return false;
}

// The intercept's slope is a sum over all rows, so beside sparse columns it is the last to fall. It
// is also far cheaper to put right than they are.
void Newton::step_intercept(double tolerance) {
  constexpr int kMostSteps = 3;
  const Index j = glm_.first_intercept();
  const RowExpansion* rows = model_.as_matrix_free();
  if (rows == nullptr || glm_.x.is_dense() || glm_.predictors > 1) return;
  if (!glm_.has_free_intercept() || !x_.is_free(j)) return;
  for (int count = 0; count < kMostSteps; ++count) {
    const auto [step, slope] = rows->intercept_step();
    const bool is_short = std::abs(step) < tuning::kShortStep * glm_.loss().unit();
    if (std::abs(slope) <= tolerance / 2 * x_.kkt_scale(j) || !is_short) return;
    x_.beta[j] += step;
    x_.commit();
    search_.jump();
  }
}

Newton::Violations Newton::measure() {
  x_.refresh(x_.working);
  Violations worst;
  for (const Index j : x_.working) {
    centre_slopes_[j] = x_.slope[j];
    const KktTest test = KktTest::of(x_, j);
    if (test.amount <= test.floor) continue;
    worst.any = std::max(worst.any, test.amount / test.scale);
    if (test.excess() <= 0) continue;
    worst.clear = std::max(worst.clear, test.amount / test.scale);
    worst.is_rounding = false;
  }
  return worst;
}

// What the move from the centre to the iterate gains to first order, beyond rounding, as a share of
// the objective. For a Newton step it is at most twice what the expansion has to give.
double Newton::decrement() const {
  double gain = 0;
  double objective = model_.centre_loss();
  const bool is_separable = x_.penalty().separable() != nullptr;
  if (!is_separable) {  // Local terms hold at one end of the move only.
    const double start = x_.penalty().value(x_.alpha, x_.working, search_.centre().data());
    gain = start - x_.penalty().value(x_.alpha, x_.working, x_.beta.data());
    objective += start;
  }
  for (const Index j : x_.working) {
    const Term term = is_separable ? x_.term(j) : kUnpenalised;
    const double b = search_.centre()[j];
    gain += (centre_slopes_[j] - term.l2 * b) * (x_.beta[j] - b) -
            term.l1 * (std::abs(x_.beta[j]) - std::abs(b));
    objective += term.value(b);
  }
  const double excess = gain - square(KktTest::kFloorMargin * search_.noise());
  return excess > 0 ? excess / std::max(objective, kFlat * square(model_.target_norm())) : 0;
}

// No gain can hide in a loss that has vanished.
bool Newton::has_vanished() const {
  return model_.centre_loss() <= kFlat * square(model_.target_norm());
}

// The intercepts are always weak, but alone they hide nothing.
bool Newton::has_weak_columns() const {
  return std::ranges::any_of(x_.working,
                             [&](Index j) { return j < glm_.first_intercept() && x_.is_weak(j); });
}

}  // namespace regfast
