#include "ridge/iterative.hpp"

#include <algorithm>
#include <cmath>

#include "core/trace.hpp"
#include "linalg/kernels.hpp"
#include "linalg/products.hpp"

namespace regfast::ridge {
namespace {

Trace iterative_fits("ridge.conjugate_gradients");

// Restarts of conjugate gradients from recomputed slopes: each is a step of iterative refinement.
constexpr int kMostRounds = 12;
// The recurrence tracks the objective down to this share of its first value.
constexpr double kLeastObjective = 1e-8;
// A round stops at this share of the tolerance, since its recurrence drifts from the true slopes.
constexpr double kInnerTolerance = 0.5;
// A correction towards the least penalty is skipped below this share of the coefficients.
constexpr double kLeastCorrection = 1e-7;

class Refinement {
 public:
  Refinement(const SchurSystem& system, Requests requests, double tolerance, Block coefs)
      : system_(system),
        problem_(system.problem()),
        a_(problem_.data.centred()),
        requests_(requests),
        tolerance_(tolerance),
        coefs_(coefs),
        norms_(problem_.curvatures()),
        slopes_(size(), targets()),
        objectives_(targets()),
        largest_slopes_(targets(), 0.0),
        results_(targets()) {
    for (double& norm : norms_) norm = std::sqrt(norm);
    fill(coefs, 0);
    update_slopes(Array(a_.rows(), targets(), 0.0));
    for (Index k = 0; k < targets(); ++k) {
      for (Index j = 0; j < size(); ++j)
        largest_slopes_[k] = std::max(largest_slopes_[k], std::abs(slopes_(j, k)));
    }
  }

  std::vector<IterativeResult> run(Index most_iterations) {
    Index iterations = 0;
    for (int round = 0;; ++round) {
      solve_block();
      std::vector<bool> is_restored(targets());
      for (Index k = 0; k < targets(); ++k) is_restored[k] = restore_least_penalty(k);
      if (std::ranges::count(is_restored, true) > 0) {
        update_slopes(a_.predict(coefs_));
        solve_block();
      }
      std::vector<bool> is_solved(targets());
      for (Index k = 0; k < targets(); ++k) {
        const double violation = is_restored[k] ? kInfinity : relative_violation(k);
        is_solved[k] = violation <= 1;
        results_[k].violation = system_.is_reliable() ? violation : kInfinity;
      }
      const bool is_last = round == kMostRounds || iterations == most_iterations;
      if (is_last || std::ranges::count(is_solved, false) == 0) return results_;
      iterations += iterate(is_solved, most_iterations - iterations);
    }
  }

 private:
  Index size() const { return coefs_.rows; }
  Index targets() const { return coefs_.cols; }
  double target_norm(Index k) const { return problem_.data.target_norm(requests_[k].target); }

  // Overwrites the fitted values with the weighted residuals.
  void update_slopes(Block fitted) {
    for (Index k = 0; k < targets(); ++k) {
      const Vector y = problem_.data.centred_target(requests_[k].target);
      double objective = system_.alpha() * problem_.penalty_of(coefs_.column(k));
      for (Index i = 0; i < a_.rows(); ++i) {
        const double residual = y[i] - fitted(i, k);
        fitted(i, k) = a_.weights.values[i] * residual;
        objective += fitted(i, k) * residual;
      }
      objectives_[k] = objective;
    }
    a_.correlate(fitted, slopes_);
    problem_.subtract_penalty(requests_, coefs_, slopes_);
  }

  void move(ConstBlock steps) {
    add_scaled(1, steps, coefs_);
    update_slopes(a_.predict(coefs_));
  }

  // The slope to accept of column j, given the residual's norm and the rounding of a unit column.
  double allowed_slope(Index j, Index k, double residual, double rounding) const {
    return std::max(tolerance_ * std::min(residual * norms_[j], largest_slopes_[k]),
                    rounding * norms_[j]);
  }

  double relative_violation(Index k) const {
    double terms = target_norm(k);
    for (Index j = 0; j < size(); ++j) terms += std::abs(coefs_(j, k)) * norms_[j];
    const double residual = std::sqrt(objectives_[k]);
    double worst = 0;
    for (Index j = 0; j < size(); ++j) {
      if (norms_[j] > 0 && slopes_(j, k) != 0)
        worst = std::max(
            worst, std::abs(slopes_(j, k)) / allowed_slope(j, k, residual, kRounding * terms));
    }
    return worst;
  }

  // Twice, since the block's inverse loses digits to its condition.
  void solve_block() {
    if (system_.block().columns().empty()) return;
    const Array steps(size(), targets(), 0.0);
    for (int pass = 0; pass < 2; ++pass) {
      for (Index k = 0; k < targets(); ++k)
        system_.block().solve(slopes_.column(k), steps.column(k));
      move(steps);
    }
  }

  // The least penalty has D b = A'c for some c. The iterates have that form with A_H'c = 0, so the
  // dependent columns still lack D^-1 A'c for a c with A_H'c = D_H b_H. Adds it, and returns
  // whether it was large enough to matter.
  bool restore_least_penalty(Index k) {
    const Indices& block = system_.block().columns();
    if (block.empty() || system_.undetermined().empty()) return false;
    if (restored_.cols == 0) restored_ = Array(size(), targets(), 0.0);
    double* coefs = coefs_.column(k);
    Vector rhs(size(), 0.0);
    for (const Index j : block) rhs[j] = problem_.penalties[j] * (coefs[j] - restored_(j, k));
    Vector dual(size(), 0.0);
    system_.block().solve(rhs.data(), dual.data());
    const Array c = a_.predict(as_column(dual));
    scale_rows(c, a_.weights.values.data());
    a_.correlate(c, as_column(rhs));
    Vector step(size(), 0.0);
    for (const Index j : system_.undetermined()) step[j] = rhs[j] / problem_.penalties[j];
    if (problem_.penalty_of(step.data()) <= square(kLeastCorrection) * problem_.penalty_of(coefs))
      return false;
    std::copy_n(coefs, size(), restored_.column(k));
    axpy(1, step.data(), size(), coefs);
    return true;
  }

  // Returns the most iterations that a target took.
  Index iterate(const std::vector<bool>& is_solved, Index most_iterations) {
    const Array steps(size(), targets(), 0.0);
    const auto is_within = [&](Index k, const double* remaining, double objective) {
      const double residual = std::sqrt(objective);
      const double rounding = kRounding * target_norm(k);
      for (Index j = 0; j < size(); ++j) {
        if (system_.has(j) &&
            std::abs(remaining[j]) > kInnerTolerance * allowed_slope(j, k, residual, rounding))
          return false;
      }
      return true;
    };
    // The first test is necessary for the second, and as a rule fails at once.
    const auto is_done = [&](Index k, const double* remaining, double /*energy*/) {
      if (is_solved[k]) return true;
      if (!is_within(k, remaining, objectives_[k])) return false;
      const double decrease =
          dot(slopes_.column(k), steps.column(k), size()) + dot(remaining, steps.column(k), size());
      return is_within(k, remaining,
                       std::max(objectives_[k] - decrease, kLeastObjective * objectives_[k]));
    };
    const auto descents = system_.solve(slopes_, is_done, most_iterations, steps);
    move(steps);
    for (Index k = 0; k < targets(); ++k) results_[k].iterations += descents[k].iterations;
    return std::ranges::max(descents, {}, &Descent::iterations).iterations;
  }

  const SchurSystem& system_;
  const RidgeProblem& problem_;
  const CentredMatrix& a_;
  Requests requests_;
  double tolerance_;
  Block coefs_;
  Vector norms_;
  Array restored_;  // the coefficients at the last restore_least_penalty
  Array slopes_;
  Vector objectives_;
  Vector largest_slopes_;  // at zero
  std::vector<IterativeResult> results_;
};

}  // namespace

std::vector<IterativeResult> solve_iteratively(const SchurSystem& system, Requests requests,
                                               double tolerance, Index most_iterations,
                                               Block coefs) {
  iterative_fits.count(coefs.cols);
  return Refinement(system, requests, tolerance, coefs).run(most_iterations);
}

}  // namespace regfast::ridge
