#include "solver/smooth_step.hpp"

#include <algorithm>

#include "core/cost.hpp"
#include "core/run.hpp"
#include "linalg/conjugate_gradients.hpp"
#include "linalg/kernels.hpp"
#include "linalg/lapack.hpp"

namespace regfast {
namespace {

constexpr Index kMostIterations = 500;
// Blocks are used at once, and at all, if they cost no more than this many iterations.
constexpr double kCheapBlocks = 8;
constexpr double kDearestBlocks = 60;

// Damping begins where the line search takes less than this, and eases by this factor a full step.
constexpr double kShortFraction = 0.3;
constexpr double kEasing = 4;
// Without any, rounding would send an unpenalised column far along a direction that has gone flat.
constexpr double kLeastDamping = 1e-14;

double iteration_cost(const Glm& glm) {
  return glm.x.pass_cost() + real(glm.rows()) * 8 * cost::kCached;
}
double block_cost(const Glm& glm) {
  const double p = real(glm.x.cols());
  // Sparse products miss the cache far more than an iteration does, and copy X.
  return glm.x.gram_cost() * (glm.x.is_dense() ? 1 : 4) + 2 * p * p * p * cost::kBlocked;
}

}  // namespace

void SmoothStep::prepare(const Iterate& x, const RowExpansion& model) {
  const Glm& glm = model.glm();
  const ConstBlock diagonals = model.row_hessians().diagonals();
  // Dear blocks wait until iterating has cost as much, and so do new ones in place of older ones.
  const bool is_due =
      inverse_blocks_.empty() && block_cost(glm) < kCheapBlocks * iteration_cost(glm);
  const bool renews = block_cost(glm) <= kDearestBlocks * iteration_cost(glm) &&
                      (is_due || spent_ >= block_cost(glm));
  if (!renews && !inverse_blocks_.empty()) return;
  if (!renews) {
    inverse_diagonal_.resize(glm.size());
    glm.correlate_squares(all_indices(glm.size()), diagonals, inverse_diagonal_.data());
    for (Index j = 0; j < glm.size(); ++j) {
      inverse_diagonal_[j] =
          x.quadratic.norm(j) > 0 ? 1 / (inverse_diagonal_[j] + penalties_[j]) : 0;
    }
    return;
  }

  spent_ = 0;
  inverse_blocks_.resize(glm.predictors);
  parallel_for(glm.predictors, block_cost(glm) * real(glm.predictors), [&](Index k) {
    const Array gram = glm.gram(diagonals.column(k));
    Vector diagonal(gram.cols);
    for (Index c = 0; c < gram.cols; ++c) {  // Dependent and constant columns need a little more.
      diagonal[c] = penalties_[glm.coefficient(c, k)] +
                    (gram(c, c) > 0 ? 1e-13 * real(gram.cols) * gram(c, c) : 1);
    }
    const Array whitening = NormalFactor(gram, diagonal).whitening();
    inverse_blocks_[k] = lapack::product(lapack::plain(whitening), lapack::transposed(whitening));
  });
}

// Sparse columns keep their means, which couple them all to the intercept. The diagonal is applied
// in the coordinates in which they are centred.
void SmoothStep::scale_about_means(const Glm& glm, const Vector& slopes, Vector& out) const {
  const Index p = glm.x.cols();
  const double* means = glm.columns.shift.data();
  for (Index k = 0; k < glm.predictors; ++k) {
    const Index intercept = glm.first_intercept() + k;
    const double level = glm.fit_intercept ? slopes[intercept] : 0;
    for (Index c = 0; c < p; ++c)
      out[k * p + c] = (slopes[k * p + c] - means[c] * level) * inverse_diagonal_[k * p + c];
    if (glm.fit_intercept)
      out[intercept] = level * inverse_diagonal_[intercept] - dot(means, &out[k * p], p);
  }
}

void SmoothStep::precondition(const Glm& glm, const Vector& slopes, Vector& out) const {
  if (inverse_blocks_.empty()) scale_about_means(glm, slopes, out);
  for (Index k = 0; k < std::ssize(inverse_blocks_); ++k) {
    const Array& inverse = inverse_blocks_[k];
    Vector own(inverse.cols);
    for (Index c = 0; c < inverse.cols; ++c) own[c] = slopes[glm.coefficient(c, k)];
    for (Index c = 0; c < inverse.cols; ++c)
      out[glm.coefficient(c, k)] = dot(inverse.column(c), own.data(), inverse.rows);
  }
  // Moving all predictors alike changes only the penalty, so the iterates are kept from doing so.
  for (Index c = 0; glm.predictors > 1 && c < glm.size() / glm.predictors; ++c)
    glm.balance(c, out.data());
}

void SmoothStep::minimise(Iterate& x, RowExpansion& model, double forcing, double tolerance) {
  const Glm& glm = model.glm();
  const Index size = glm.size();
  penalties_.resize(size);
  Vector slopes(size);
  Vector tolerated(size);
  for (Index j = 0; j < size; ++j) {
    penalties_[j] = x.term(j).l2;
    slopes[j] = x.slope[j] - penalties_[j] * x.beta[j];
    tolerated[j] = tolerance * x.yardstick(j) + (x.is_cancelling() ? 0 : x.floor(j));
    penalties_[j] += std::max(damping_, penalties_[j] == 0 ? kLeastDamping : 0) *
                     square(x.quadratic.live_norm(j));
  }
  model.focus({});
  prepare(x, model);

  const auto multiply = [&](const Vector& direction, Vector& out) {
    const Array bend = glm.predict(direction.data());
    model.row_hessians().apply(bend);
    glm.correlate(bend, out.data());
    kernels().doubles.add_weighted({direction.data(), 0}, 1, penalties_.data(), size, out.data());
  };
  double goal = -1;
  const auto is_done = [&](const Vector& left, double energy) {
    if (goal < 0) {
      goal = square(forcing) * energy;
      return !(energy > 0);
    }
    return energy <= goal || std::ranges::equal(left, tolerated, [](double slope, double most) {
             return std::abs(slope) <= most;
           });
  };
  const auto apply = [&](const Vector& left, Vector& out) { precondition(glm, left, out); };
  Vector step(size, 0.0);
  const Descent descent =
      conjugate_gradients(multiply, apply, is_done, kMostIterations, slopes, step.data());
  spent_ += real(descent.iterations) * iteration_cost(glm);
  double length = 0;
  for (Index j = 0; j < size; ++j) length += square(step[j] * x.quadratic.live_norm(j));
  step_curvature_ = length > 0 ? dot(slopes.data(), step.data(), size) / length : 0;
  axpy(1, step.data(), size, x.beta.data());
  x.commit();
}

void SmoothStep::adapt(double fraction) {
  if (fraction < kShortFraction) {
    damping_ += step_curvature_ * (1 / std::max(fraction, 1e-6) - 1) * kShortFraction;
  } else if (fraction == 1) {
    damping_ = damping_ < 0.01 * step_curvature_ ? 0 : damping_ / kEasing;
  }
}

}  // namespace regfast
