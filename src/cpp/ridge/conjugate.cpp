#include "ridge/conjugate.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/kernels.hpp"

namespace regfast::ridge {
namespace {

// Each round starts from slopes that are computed afresh, and so refines the last.
constexpr int kMostRounds = 12;
// A round can follow the objective down to this share of its first value.
constexpr double kDeepestFall = 1e-8;
// A round aims at this share of the goal, to leave room for its slopes to drift.
constexpr double kAim = 0.5;
// Ties are settled once they would move by less than this share of the coefficients.
constexpr double kSettled = 1e-7;

class Refinement {
 public:
  Refinement(const ReducedSystem& system, Index target, double tolerance, double* coefs)
      : system_(system),
        problem_(system.problem()),
        a_(problem_.data.centred()),
        request_{system.alpha(), target},
        tolerance_(tolerance),
        coefs_{coefs, size(), 1, size()},
        norms_(size()),
        shared_(size(), 0.0) {
    std::fill_n(coefs, size(), 0.0);
    measure();
    for (Index j = 0; j < size(); ++j) {
      norms_[j] = std::sqrt(problem_.data.curvature(j));
      steepest_ = std::max(steepest_, std::abs(slopes_[j]));
    }
  }

  Progress run(Index most_iterations) {
    Index iterations = 0;
    for (int round = 0;; ++round) {
      solve_block();
      const bool is_last = round == kMostRounds || iterations == most_iterations;
      const bool is_settled = !share_with_ties();
      if (!is_settled) solve_block();
      const double shortfall = is_settled && system_.is_sound() ? excess() : kInfinity;
      if (is_last || (is_settled && excess() <= 1)) return {iterations, shortfall};
      iterations += descend(most_iterations - iterations);
    }
  }

 private:
  Index size() const { return problem_.cols(); }
  double target_norm() const { return problem_.data.target_norm(request_.target); }

  void measure() {
    const Array residuals = a_.predict(coefs_);
    const Vector y = problem_.data.centred_target(request_.target);
    objective_ = request_.alpha * problem_.penalty_of(coefs_.data);
    for (Index i = 0; i < a_.rows(); ++i) {
      const double residual = y[i] - residuals(i, 0);
      residuals(i, 0) = a_.weights.values[i] * residual;
      objective_ += residuals(i, 0) * residual;
    }
    slopes_.resize(size());
    const Block slopes{slopes_.data(), size(), 1, size()};
    a_.correlate(residuals, slopes);
    problem_.subtract_penalty({&request_, 1}, coefs_, slopes);
  }

  void move(const Vector& step) {
    axpy(1, step.data(), size(), coefs_.data);
    measure();
  }

  // The slope to accept of column j, given the residual's norm and the rounding of a unit column.
  double goal(Index j, double residual, double rounding) const {
    return std::max(tolerance_ * std::min(residual * norms_[j], steepest_), rounding * norms_[j]);
  }

  double excess() const {
    double terms = target_norm();
    for (Index j = 0; j < size(); ++j) terms += std::abs(coefs_.data[j]) * norms_[j];
    const double residual = std::sqrt(objective_);
    double worst = 0;
    for (Index j = 0; j < size(); ++j) {
      if (norms_[j] > 0 && slopes_[j] != 0)
        worst = std::max(worst, std::abs(slopes_[j]) / goal(j, residual, kRounding * terms));
    }
    return worst;
  }

  // Twice, since the block's inverse loses digits to its condition.
  void solve_block() {
    Vector step(size(), 0.0);
    for (int pass = 0; pass < 2 && !system_.block().columns().empty(); ++pass) {
      system_.block().solve(slopes_.data(), step.data());
      move(step);
    }
  }

  // The least penalty has D b = A'c for some c. The iterates keep that form with A_H'c = 0, so the
  // ties are still owed D^-1 A'c for a c with A_H'c = D_H b_H. Returns whether they moved.
  bool share_with_ties() {
    const Indices& block = system_.block().columns();
    if (block.empty() || system_.feeble_ties().empty()) return false;
    Vector pull(size(), 0.0);
    for (const Index j : block) pull[j] = problem_.penalties[j] * (coefs_.data[j] - shared_[j]);
    Vector dual(size(), 0.0);
    system_.block().solve(pull.data(), dual.data());
    const Array c = a_.predict({dual.data(), size(), 1, size()});
    for (Index i = 0; i < c.rows; ++i) c(i, 0) *= a_.weights.values[i];
    a_.correlate(c, {pull.data(), size(), 1, size()});
    Vector step(size(), 0.0);
    for (const Index j : system_.feeble_ties()) step[j] = pull[j] / problem_.penalties[j];
    if (problem_.penalty_of(step.data()) <= square(kSettled) * problem_.penalty_of(coefs_.data))
      return false;
    std::copy_n(coefs_.data, size(), shared_.data());
    move(step);
    return true;
  }

  Index descend(Index most_iterations) {
    Vector step(size(), 0.0);
    const double rounding = kRounding * target_norm();
    const auto is_done = [&](const Vector& left) {
      const double fall =
          dot(slopes_.data(), step.data(), size()) + dot(left.data(), step.data(), size());
      const double residual = std::sqrt(std::max(objective_ - fall, kDeepestFall * objective_));
      for (Index j = 0; j < size(); ++j) {
        if (system_.has(j) && std::abs(left[j]) > kAim * goal(j, residual, rounding)) return false;
      }
      return true;
    };
    const Descent descent = system_.descend(slopes_, is_done, most_iterations, step.data());
    move(step);
    return descent.iterations;
  }

  const ReducedSystem& system_;
  const Problem& problem_;
  const CentredMatrix& a_;
  Request request_;
  double tolerance_;
  Block coefs_;
  Vector norms_;
  Vector shared_;  // the block's coefficients when the ties last had their share
  Vector slopes_;
  double objective_ = 0;
  double steepest_ = 0;  // the largest slope at zero
};

}  // namespace

Progress solve_iteratively(const ReducedSystem& system, Index target, double tolerance,
                           Index most_iterations, double* coefs) {
  return Refinement(system, target, tolerance, coefs).run(most_iterations);
}

}  // namespace regfast::ridge
