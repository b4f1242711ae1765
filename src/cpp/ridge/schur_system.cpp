#include "ridge/schur_system.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "linalg/jacobi_damping.hpp"
#include "linalg/kernels.hpp"
#include "linalg/products.hpp"

namespace regfast::ridge {
namespace {

// A penalty below this share of its column's curvature does not show in the gradient.
constexpr double kNegligible = 1e-5;
// A probe, once it is needed, costs no more for covering all columns below this share.
constexpr double kWeak = 1e-3;
// A dependent column is eliminated if its weight, curvature over penalty, is this many times the
// others'. Less would enlarge the block, and more the condition number.
constexpr double kHeavy = 1e4;
// Jacobi spreads out the null space's eigenvalues, which costs about this factor in the condition
// number.
constexpr double kScatter = 30;
// A probe of unit size is solved to this tolerance, and an error above the next marks a dependent
// column.
constexpr double kProbeTolerance = 1e-9;
constexpr double kProbeError = 1e-5;
// Eliminating some dependent columns can reveal others, in far smaller units.
constexpr int kMostProbes = 4;

}  // namespace

SchurSystem::SchurSystem(const RidgeProblem& problem, double alpha, Index most_iterations)
    : problem_(problem), alpha_(alpha), is_dependent_(problem.cols()), block_(problem, alpha, {}) {
  Indices varying = all_indices(problem.cols());
  std::erase_if(varying, [&](Index j) { return curvature(j) == 0; });
  mark_wide_columns(varying);
  for (int probes = 1;; ++probes) {
    block_ = EliminatedBlock(problem, alpha, choose_block());
    build_preconditioner();
    const bool needs_probe =
        std::ranges::any_of(weakly_penalised(kNegligible), [&](Index j) { return has(j); });
    if (!needs_probe || !probe_dependence(most_iterations)) break;
    if (probes == kMostProbes) {
      is_reliable_ = false;
      break;
    }
  }
  Indices dependent = varying;
  std::erase_if(dependent, [&](Index j) { return !is_dependent_[j] || !has(j); });
  const auto is_unpenalised = [&](Index j) { return problem.penalties[j] == 0; };
  const bool has_unpenalised = std::erase_if(dependent, is_unpenalised) > 0;
  if (std::ranges::none_of(dependent, [&](Index j) { return has_negligible_penalty(j); })) return;
  undetermined_ = std::move(dependent);
  if (has_unpenalised) is_reliable_ = false;  // D^-1 does not exist for those.
}

bool SchurSystem::has_negligible_penalty(Index j) const {
  return alpha_ * problem_.penalties[j] < kNegligible * curvature(j);
}

// Under Jacobi, the condition number is about the n-th largest weight over alpha. Under D^-1, it is
// the spread of the weights down to that one, less the few largest.
void SchurSystem::mark_wide_columns(Indices columns) {
  const Sample& sample = problem_.data.sample();
  const Index n = sample.count_rows();
  std::erase_if(columns, [&](Index j) { return problem_.penalties[j] == 0; });
  if (std::ssize(columns) < n) return;
  const auto weight_at = [&](Index rank) {
    std::ranges::nth_element(columns, columns.begin() + rank, std::greater(),
                             [&](Index j) { return weight(j); });
    return weight(columns[rank]) + alpha_;
  };
  const double least = weight_at(n - 1);
  const double spread = weight_at(std::min(EliminatedBlock::capacity(sample.x), n - 1)) / least;
  if (spread * alpha_ > kScatter * least) return;
  for (const Index j : columns) is_dependent_[j] = true;
}

// The columns not known to be dependent whose penalty is below this share of their curvature.
Indices SchurSystem::weakly_penalised(double share) const {
  Indices columns = all_indices(problem_.cols());
  std::erase_if(columns, [&](Index j) {
    return is_dependent_[j] || alpha_ * problem_.penalties[j] >= share * curvature(j);
  });
  return columns;
}

Indices SchurSystem::choose_block() const {
  const Index capacity = EliminatedBlock::capacity(problem_.data.sample().x);
  Indices block = weakly_penalised(kNegligible);
  if (std::ssize(block) > capacity) block.clear();
  Indices dependent = all_indices(problem_.cols());
  std::erase_if(dependent, [&](Index j) { return !is_dependent_[j]; });
  if (const Index room = capacity - std::ssize(block); std::ssize(dependent) > room) {
    std::ranges::nth_element(dependent, dependent.begin() + room, std::greater(),
                             [&](Index j) { return weight(j); });
    const double limit = kHeavy * (weight(dependent[room]) + alpha_);
    std::erase_if(dependent, [&](Index j) { return weight(j) <= limit; });
  }
  block.insert(block.end(), dependent.begin(), dependent.end());
  std::ranges::sort(block);
  return block;
}

// Dependent columns take a multiple of D, or of I if unpenalised, with the trace of their Jacobi
// diagonal. If every penalty is strong, a damped diagonal scatters the null space little enough.
void SchurSystem::build_preconditioner() {
  const Vector& penalties = problem_.penalties;
  inverse_.resize(problem_.cols());
  const double damping =
      jacobi_damping(problem_.curvatures(), penalties, problem_.data.sample().count_rows());
  const bool is_damped =
      damping > 0 && damping < kScatter * alpha_ &&
      std::ranges::none_of(
          all_indices(problem_.cols()), [&](Index j) { return has_negligible_penalty(j); });
  const double ridge = is_damped ? alpha_ + damping : alpha_;
  for (Index j = 0; j < problem_.cols(); ++j)
    inverse_[j] = curvature(j) > 0 ? 1 / (curvature(j) + ridge * penalties[j]) : 0;
  for (const Index j : block_.columns()) inverse_[j] = 0;
  if (is_damped) return;
  for (const bool is_penalised : {false, true}) {
    Indices dependent = all_indices(problem_.cols());
    std::erase_if(dependent, [&](Index j) {
      return !has(j) || !is_dependent_[j] || (penalties[j] > 0) != is_penalised;
    });
    const auto shape = [&](Index j) { return is_penalised ? penalties[j] : 1.0; };
    double diagonals = 0;
    double shapes = 0;
    for (const Index j : dependent) {
      diagonals += 1 / inverse_[j];
      shapes += shape(j);
    }
    for (const Index j : dependent) inverse_[j] = shapes / shape(j) / diagonals;
  }
}

void SchurSystem::multiply(const Vector& ridge, ConstBlock directions, Block out) const {
  const CentredMatrix& a = problem_.data.centred();
  const Array fitted = a.predict(directions);
  for (Index c = 0; c < out.cols; ++c) block_.eliminate(fitted.column(c));
  scale_rows(fitted, a.weights.values.data());
  a.correlate(fitted, out);
  for (Index c = 0; c < out.cols; ++c)
    kernels().doubles.add_weighted({directions.column(c), 0}, 1, ridge.data(), out.rows,
                                   out.column(c));
}

std::vector<Descent> SchurSystem::solve(const Vector& ridge, ConstBlock slopes,
                                        const StoppingTest& is_done, Index most_iterations,
                                        Block steps) const {
  return conjugate_gradients(
      [&](ConstBlock directions, Block out) { multiply(ridge, directions, out); },
      [&](ConstBlock residuals, Block out) {
        for (Index c = 0; c < out.cols; ++c)
          std::ranges::transform(inverse_, std::span(residuals.column(c), out.rows), out.column(c),
                                 std::multiplies());
      },
      [&](Index k, const double* residual, double energy) {
        return energy == 0 || is_done(k, residual, energy);
      },
      most_iterations, slopes, steps);
}

// Solves for known, random coefficients. The error lies in the null space, and so marks the
// dependent columns. Weak penalties are left out, since they might determine this solve and yet
// not a real one. Returns whether it marked any.
bool SchurSystem::probe_dependence(Index most_iterations) {
  Indices probed = weakly_penalised(kWeak);
  std::erase_if(probed, [&](Index j) { return !has(j); });
  const Indices all = all_indices(problem_.cols());
  Vector norms(problem_.cols());
  for (const Index j : all) norms[j] = std::sqrt(curvature(j));
  std::mt19937 bits;  // the same bits every time
  Vector error(problem_.cols(), 0.0);
  for (const Index j : probed)
    error[j] = (std::ldexp(static_cast<double>(bits()), -31) - 1) / norms[j];
  Vector slopes(problem_.cols());
  Vector ridge = problem_.scaled_penalties(alpha_);
  for (const Index j : probed) ridge[j] = 0;
  multiply(ridge, as_column(error), as_column(slopes));
  for (double& slope : slopes) slope = -slope;
  const auto is_done = [&](Index /*system*/, const double* residual, double /*energy*/) {
    return std::ranges::all_of(all, [&](Index j) {
      return !has(j) || std::abs(residual[j]) <= kProbeTolerance * norms[j];
    });
  };
  is_reliable_ =
      solve(ridge, as_column(slopes), is_done, most_iterations, as_column(error))[0].converged;
  bool has_found = false;
  for (const Index j : probed) {
    if (is_reliable_ && std::abs(error[j]) * norms[j] > kProbeError)
      has_found = is_dependent_[j] = true;
  }
  return has_found;
}

}  // namespace regfast::ridge
