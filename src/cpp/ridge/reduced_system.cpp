#include "ridge/reduced_system.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "linalg/kernels.hpp"
#include "linalg/products.hpp"

namespace regfast::ridge {
namespace {

// A penalty below this share of its column's curvature is feeble.
constexpr double kFeeble = 1e-5;
// A probe, once it is needed, costs no more for covering all columns below this share.
constexpr double kWeak = 1e-3;
// A column swamps others if its curvature over its penalty is this many times theirs.
constexpr double kHeavy = 1e4;
// The diagonal also scatters the null space, which costs about this factor in its condition.
constexpr double kScatter = 30;
// A probe of unit size is solved to this slope, and an error above the next marks a tie.
constexpr double kProbeSlope = 1e-9;
constexpr double kProbeError = 1e-5;
// Eliminating some ties can reveal others, in far smaller units.
constexpr int kMostProbes = 4;

}  // namespace

ReducedSystem::ReducedSystem(const Problem& problem, double alpha, Index most_iterations)
    : problem_(problem), alpha_(alpha), is_tied_(problem.cols()), block_(problem, alpha, {}) {
  Indices varying = all_indices(problem.cols());
  std::erase_if(varying, [&](Index j) { return curvature(j) == 0; });
  tie_wide_columns(varying);
  for (int probes = 1;; ++probes) {
    block_ = ExactBlock(problem, alpha, choose_block());
    scale();
    const bool has_doubt = std::ranges::any_of(suspects(kFeeble), [&](Index j) { return has(j); });
    if (!has_doubt || !find_ties(most_iterations)) break;
    if (probes == kMostProbes) {
      is_sound_ = false;
      break;
    }
  }
  Indices ties = varying;
  std::erase_if(ties, [&](Index j) { return !is_tied_[j] || !has(j); });
  const auto is_free = [&](Index j) { return problem.penalties[j] == 0; };
  const bool has_free = std::erase_if(ties, is_free) > 0;
  if (std::ranges::none_of(ties, [&](Index j) { return is_feeble(j); })) return;
  feeble_ties_ = std::move(ties);
  if (has_free) is_sound_ = false;  // No scaling gives those all that they share with the rest.
}

bool ReducedSystem::is_feeble(Index j) const {
  return alpha_ * problem_.penalties[j] < kFeeble * curvature(j);
}

// Under the diagonal, the condition is about the n-th largest weight over alpha. Under D^-1, it is
// the spread of the weights down to that one, less the few largest.
void ReducedSystem::tie_wide_columns(Indices columns) {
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
  const double spread = weight_at(std::min(ExactBlock::capacity(sample.x), n - 1)) / least;
  if (spread * alpha_ > kScatter * least) return;
  for (const Index j : columns) is_tied_[j] = true;
}

// The columns in which a tie could still hide, with a penalty below this share of their curvature.
Indices ReducedSystem::suspects(double share) const {
  Indices columns = all_indices(problem_.cols());
  std::erase_if(columns, [&](Index j) {
    return is_tied_[j] || alpha_ * problem_.penalties[j] >= share * curvature(j);
  });
  return columns;
}

Indices ReducedSystem::choose_block() const {
  const Index capacity = ExactBlock::capacity(problem_.data.sample().x);
  Indices block = suspects(kFeeble);
  if (std::ssize(block) > capacity) block.clear();
  Indices ties = all_indices(problem_.cols());
  std::erase_if(ties, [&](Index j) { return !is_tied_[j]; });
  if (const Index room = capacity - std::ssize(block); std::ssize(ties) > room) {
    std::ranges::nth_element(ties, ties.begin() + room, std::greater(),
                             [&](Index j) { return weight(j); });
    const double limit = kHeavy * (weight(ties[room]) + alpha_);
    std::erase_if(ties, [&](Index j) { return weight(j) <= limit; });
  }
  block.insert(block.end(), ties.begin(), ties.end());
  std::ranges::sort(block);
  return block;
}

// Penalised ties are scaled as D is, and unpenalised ones alike, at the mean size of each kind.
void ReducedSystem::scale() {
  const Vector& penalties = problem_.penalties;
  inverse_.resize(problem_.cols());
  for (Index j = 0; j < problem_.cols(); ++j)
    inverse_[j] = curvature(j) > 0 ? 1 / (curvature(j) + alpha_ * penalties[j]) : 0;
  for (const Index j : block_.columns()) inverse_[j] = 0;
  for (const bool is_penalised : {false, true}) {
    Indices ties = all_indices(problem_.cols());
    std::erase_if(ties, [&](Index j) {
      return !has(j) || !is_tied_[j] || (penalties[j] > 0) != is_penalised;
    });
    const auto shape = [&](Index j) { return is_penalised ? penalties[j] : 1.0; };
    double diagonals = 0;
    double shapes = 0;
    for (const Index j : ties) {
      diagonals += 1 / inverse_[j];
      shapes += shape(j);
    }
    for (const Index j : ties) inverse_[j] = shapes / shape(j) / diagonals;
  }
}

void ReducedSystem::multiply(const Vector& ridge, const Vector& direction, Vector& out) const {
  const CentredMatrix& a = problem_.data.centred();
  const Index p = problem_.cols();
  const Array fitted = a.predict({direction.data(), p, 1, p});
  block_.reply(fitted.data);
  scale_rows(fitted, a.weights.values.data());
  a.correlate(fitted, {out.data(), p, 1, p});
  kernels().doubles.add_weighted({direction.data(), 0}, 1, ridge.data(), p, out.data());
}

Descent ReducedSystem::descend(const Vector& ridge, Vector slopes,
                               const std::function<bool(const Vector&)>& is_done,
                               Index most_iterations, double* step) const {
  return conjugate_gradients(
      [&](const Vector& direction, Vector& out) { multiply(ridge, direction, out); },
      [&](const Vector& left, Vector& out) {
        std::ranges::transform(left, inverse_, out.begin(), std::multiplies());
      },
      [&](const Vector& left, double energy) { return energy == 0 || is_done(left); },
      most_iterations, std::move(slopes), step);
}

// Solves for known, random coefficients. What the slopes cannot recover of them lies in the ties.
// Weak penalties are left out, since they might guide this solve and yet not a real one.
// Returns whether it found new ones.
bool ReducedSystem::find_ties(Index most_iterations) {
  Indices probed = suspects(kWeak);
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
  multiply(ridge, error, slopes);
  for (double& slope : slopes) slope = -slope;
  const auto is_done = [&](const Vector& left) {
    return std::ranges::all_of(
        all, [&](Index j) { return !has(j) || std::abs(left[j]) <= kProbeSlope * norms[j]; });
  };
  is_sound_ = descend(ridge, std::move(slopes), is_done, most_iterations, error.data()).converged;
  bool has_found = false;
  for (const Index j : probed) {
    if (is_sound_ && std::abs(error[j]) * norms[j] > kProbeError) has_found = is_tied_[j] = true;
  }
  return has_found;
}

}  // namespace regfast::ridge
