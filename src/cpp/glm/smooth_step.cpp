#include "glm/smooth_step.hpp"

#include <algorithm>

#include "core/trace.hpp"
#include "linalg/conjugate_gradients.hpp"
#include "linalg/kernels.hpp"
#include "linalg/products.hpp"
#include "solver/certificate.hpp"

namespace regfast {
namespace {

Trace iterations("conjugate gradient iterations");

}  // namespace

bool SmoothStep::minimise(Iterate& x, RowExpansion& model, Goal goal, bool must_resolve) {
  const Glm& glm = model.glm();
  const Index size = glm.size();
  Vector penalties(size);  // with the damping
  Vector slopes(size);
  for (Index j = 0; j < size; ++j) {
    const double l2 = x.term(j).l2;
    slopes[j] = x.slope[j] - l2 * x.beta[j];
    penalties[j] = l2 + damping_ * square(x.quadratic.active_norm(j));
  }
  model.prepare_hessian({});
  preconditioner_.update(x, model, penalties, must_resolve);

  // Weak columns outside the block are resolved by iterating until nothing but rounding is left.
  const bool to_rounding = must_resolve && !is_damped() && !preconditioner_.has_weak_columns();
  const Index budget = to_rounding ? preconditioner_.iterations_to_grow(glm) : 0;
  const double rounding = KktTest::kFloorMargin * kRounding * model.residual_norm();
  Vector tolerated(size);
  for (Index j = 0; j < size; ++j) {
    tolerated[j] =
        to_rounding ? rounding * model.norm(j) : goal.tolerance * x.kkt_scale(j) + x.floor(j);
    if (x.term(j).is_fixed()) tolerated[j] = kInfinity;
  }
  if (to_rounding) goal.forcing = 0;

  const auto multiply = [&](ConstBlock direction, Block out) {
    copy(glm.hessian_times(model.row_curvature(), direction), out);
    kernels().doubles.add_weighted({direction.data, 0}, 1, penalties.data(), size, out.data);
  };
  double forced = -1;
  const auto is_done = [&](Index /*system*/, const double* left, double energy) {
    if (forced < 0) {
      forced = square(goal.forcing) * energy;
      return !(energy > 0);
    }
    const auto is_within = [](double slope, double most) { return std::abs(slope) <= most; };
    return energy <= forced ||
           (energy <= goal.gain && std::equal(left, left + size, tolerated.begin(), is_within));
  };
  const auto apply = [&](ConstBlock left, Block out) {
    preconditioner_.apply(glm, left.data, out.data);
  };
  Vector step(size, 0.0);
  const Descent descent = conjugate_gradients(multiply, apply, is_done,
                                              budget > 0 ? budget : tuning::kMostGradientIterations,
                                              as_column(slopes), as_column(step))[0];
  iterations.count(descent.iterations);
  preconditioner_.count(glm, descent.iterations);
  double length = 0;
  for (Index j = 0; j < size; ++j) length += square(step[j] * x.quadratic.active_norm(j));
  step_curvature_ = length > 0 ? dot(slopes.data(), step.data(), size) / length : 0;
  axpy(1, step.data(), size, x.beta.data());
  x.commit();
  if (to_rounding) return descent.converged || budget == 0;
  return preconditioner_.has_weak_columns() && preconditioner_.is_current() && !is_damped();
}

void SmoothStep::adapt(double fraction, double distance) {
  preconditioner_.age(is_damped() ? kInfinity : distance);
  if (fraction < tuning::kShortFraction) {
    damping_ += step_curvature_ * (1 / std::max(fraction, 1e-6) - 1) * tuning::kShortFraction;
  } else if (fraction == 1) {
    damping_ = damping_ < 0.01 * step_curvature_ ? 0 : damping_ / tuning::kDampingEase;
  }
}

}  // namespace regfast
