#include "ridge/conjugate.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/run.hpp"
#include "linalg/kernels.hpp"
#include "linalg/products.hpp"

namespace regfast::ridge {
namespace {

// The inverse of the diagonal, which removes the columns' units. But slopes cannot reveal an error
// that only a feeble penalty would correct. Then D^-1 is used: its iterates have the least penalty
// for their fit by construction.
Vector preconditioner(const Problem& problem, double alpha) {
  constexpr double kFeeble = 1e-5;
  Index balance = 0;
  double curvatures = 0;
  double penalties = 0;
  for (Index j = 0; j < problem.cols(); ++j) {
    const double curvature = problem.data.curvature(j);
    if (curvature == 0 || problem.penalties[j] == 0) continue;
    balance += alpha * problem.penalties[j] < kFeeble * curvature ? 1 : -1;
    curvatures += curvature;
    penalties += problem.penalties[j];
  }
  Vector inverse(problem.cols());
  for (Index j = 0; j < problem.cols(); ++j) {
    const double curvature = problem.data.curvature(j);
    const double penalty = problem.penalties[j];
    const bool by_penalty = balance > 0 && penalty > 0;
    const double diagonal =
        by_penalty ? penalty * (curvatures / penalties) : curvature + alpha * penalty;
    inverse[j] = curvature > 0 ? 1 / diagonal : 0;
  }
  return inverse;
}

}  // namespace

Descent conjugate_gradients(const Problem& problem, Request request, double tolerance,
                            Index most_iterations, double* coefs) {
  const CentredMatrix& a = problem.data.centred();
  const Index p = problem.cols();
  const Vector inverse = preconditioner(problem, request.alpha);
  Vector scales(p);
  for (Index j = 0; j < p; ++j)
    scales[j] = inverse[j] > 0 ? 1 / std::sqrt(problem.data.curvature(j)) : 0;

  std::fill_n(coefs, p, 0.0);
  const Array slopes = problem.slopes({&request, 1}, {coefs, p, 1, p});
  const Array direction(p, 1, 0.0);
  const Array bend(p, 1);
  double goal = 0;
  double last_energy = kInfinity;
  for (Index iteration = 0;; ++iteration) {
    checkpoint();
    double worst = 0;
    double energy = 0;
    for (Index j = 0; j < p; ++j) {
      worst = std::max(worst, std::abs(slopes.data[j]) * scales[j]);
      energy += slopes.data[j] * inverse[j] * slopes.data[j];
    }
    if (iteration == 0)
      goal = std::max(tolerance * worst, kEpsilon * problem.data.target_norm(request.target));
    if (worst <= goal || iteration == most_iterations) return {iteration, worst <= goal};

    const double momentum = energy / std::exchange(last_energy, energy);
    for (Index j = 0; j < p; ++j)
      direction.data[j] = inverse[j] * slopes.data[j] + momentum * direction.data[j];
    const Array fitted = a.predict(direction);
    scale_rows(fitted, a.weights.values.data());
    a.correlate(fitted, bend);
    for (Index j = 0; j < p; ++j)
      bend.data[j] += request.alpha * problem.penalties[j] * direction.data[j];
    const double step = energy / dot(direction.data, bend.data, p);
    if (!(step > 0 && step < kInfinity)) return {iteration, false};
    for (Index j = 0; j < p; ++j) {
      coefs[j] += step * direction.data[j];
      slopes.data[j] -= step * bend.data[j];
    }
  }
}

}  // namespace regfast::ridge
