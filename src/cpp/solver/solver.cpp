#include "solver/solver.hpp"

#include <algorithm>
#include <utility>

#include "core/run.hpp"
#include "core/trace.hpp"
#include "core/tuning.hpp"

namespace regfast {
namespace {

Trace checks("checks of all columns");

// Tells when rounding has left a solve going round in circles.
class StallWatch {
 public:
  bool has_stalled(Iterate& x) {
    if (++checks_ <= tuning::kMostStalledChecks) return false;  // Most solves end before this.
    const double objective = x.objective();
    stalled_ = objective < best_ ? 0 : stalled_ + 1;
    best_ = std::min(best_, objective);
    return stalled_ == tuning::kMostStalledChecks;
  }

 private:
  Index checks_ = 0;
  Index stalled_ = 0;
  double best_ = kInfinity;
};

// The strong rule: an entry level seldom rises by more than alpha falls.
double strong_level(double alpha, double last_alpha) {
  const double level = last_alpha > 0 ? 2 * alpha - last_alpha : 0;
  return std::clamp(level, tuning::kLowestStrongLevel * alpha, alpha);
}

bool is_final(StepStatus status) {
  return status == StepStatus::refined || status == StepStatus::stalled;
}

}  // namespace

Solver::Solver(Iterate& x, Subsolver& subsolver, Index working_limit)
    : x_(x), subsolver_(subsolver), working_set_(x), working_limit_(working_limit) {
  checkpoint();
  working_set_.screen(x_);
}

// Far below the alpha of its start, a wide problem overshoots to a support of n columns and then
// swaps them one by one. It is quicker to come down by stages.
std::optional<Solution> Solver::solve(double alpha, Stopping stopping) {
  const double highest_start = tuning::kLongestLeap * alpha;
  const bool may_leap =
      x_.quadratic.may_saturate() && alpha > 0 && (x_.alpha == 0 || x_.alpha > highest_start);
  const double start = may_leap ? working_set_.highest_entry_level(x_) : 0;
  Index iterations = 0;
  for (int stage = 0; start > highest_start && stage < tuning::kMostStages; ++stage) {
    // The first fall is a double one, as the support is still small.
    const double between = start / std::pow(tuning::kStageRatio, stage + 2);
    const Index left = stopping.most_iterations / 2 - iterations;  // The stages may use half.
    if (between < tuning::kStageRatio * alpha || left < tuning::kLeastStageChecks) break;
    const double tolerance = std::max(stopping.tolerance, subsolver_.stage_tolerance());
    const auto solution = converge(between, {tolerance, stopping.most_iterations}, left);
    if (!solution) return std::nullopt;
    iterations += solution->iterations;
  }
  auto solution = converge(alpha, stopping, stopping.most_iterations - iterations);
  if (solution) solution->iterations += iterations;
  return solution;
}

// When a check fails, the next request depends on whether the working set has grown:
//
//   it has, or no step has finished    minimise as before
//   it has not, after `approximate`    halve the tolerance
//   it has not, after `solved`         refine
//   it has not, after a final step     stop, for the point can be no better
std::optional<Solution> Solver::converge(double alpha, Stopping stopping, Index iterations_left) {
  const double last_alpha = std::exchange(x_.alpha, alpha);
  const double level = strong_level(alpha, last_alpha);
  const bool was_iterative =
      std::exchange(last_step_, StepStatus::unfinished) == StepStatus::approximate;
  if (!was_iterative) earlier_beta_.clear();
  double tolerance = subsolver_.begin(last_alpha, stopping);
  StallWatch watch;
  for (Index iteration = 0;; ++iteration) {
    checkpoint();
    checks.count();
    const bool is_last = iteration >= iterations_left || watch.has_stalled(x_);
    const bool was_final = is_final(last_step_);
    const Indices& examined = working_set_.examine(x_, iteration == 0 ? level : alpha);
    Solution solution{certify(x_, examined, stopping.tolerance, is_last || was_final), iteration};
    const Check check{examined, iteration, last_step_, stopping.tolerance};
    if (subsolver_.accepts(solution.certificate, check) || is_last) return solution;

    const bool is_crowded = choose_working_set(level);
    const bool is_repeat = last_step_ != StepStatus::unfinished && !working_set_.has_grown();
    if (is_repeat && was_final) return solution;
    if (is_repeat && last_step_ == StepStatus::approximate) tolerance /= 2;
    if (std::ssize(x_.working) > working_limit_) return std::nullopt;

    if (iteration == 0 && was_iterative) extrapolate(last_alpha);
    const double enough = is_crowded ? solution.certificate.kkt / tuning::kCrowdedReduction : 0;
    last_step_ = subsolver_.minimise({.tolerance = std::max(tolerance, enough),
                                      .is_new_alpha = iteration == 0,
                                      .refines = is_repeat});
    if (last_step_ == StepStatus::gram_too_inaccurate) return std::nullopt;
    working_set_.screen(x_);
  }
}

// Tells whether the working set is crowded.
bool Solver::choose_working_set(double level) {
  if (!subsolver_.wants_all_columns()) return working_set_.rebuild(x_, level);
  working_set_.take_all(x_);
  return false;
}

// An iterative method starts from the line through the last two answers, cut off where a
// coefficient would change sign or leave its bounds.
void Solver::extrapolate(double last_alpha) {
  const Vector earlier = std::exchange(earlier_beta_, x_.beta);
  const double span = last_alpha - std::exchange(earlier_alpha_, last_alpha);
  if (earlier.empty() || span == 0) return;
  const double ratio = std::clamp((x_.alpha - last_alpha) / span, 0.0, 1.0);
  for (const Index j : x_.working) {
    double& b = x_.beta[j];
    if (x_.is_free(j)) b = x_.term(j).piece(b, 0).clip(b + ratio * (b - earlier[j]));
  }
  x_.commit();
  subsolver_.on_guess();
}

void Solver::reweight(Penalty& penalty) {
  x_.reweight(penalty);
  subsolver_.on_reweight();
  earlier_beta_.clear();
  working_set_ = WorkingSet(x_);
  working_set_.screen(x_);
}

void Solver::resume() {
  last_step_ = StepStatus::unfinished;
  working_set_.screen(x_);
}

void Solver::suggest(const Vector& beta, double alpha) {
  const double current = std::exchange(x_.alpha, alpha);
  x_.move_to(beta);
  subsolver_.on_guess();
  working_set_.screen(x_);
  x_.alpha = current;
}

}  // namespace regfast
