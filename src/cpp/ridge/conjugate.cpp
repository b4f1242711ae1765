#include "ridge/conjugate.hpp"

#include <algorithm>
#include <cmath>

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

Descent solve_iteratively(const Problem& problem, Request request, double tolerance,
                          Index most_iterations, double* coefs) {
  const CentredMatrix& a = problem.data.centred();
  const Index p = problem.cols();
  const Vector inverse = preconditioner(problem, request.alpha);
  std::fill_n(coefs, p, 0.0);
  const Array slopes = problem.slopes({&request, 1}, {coefs, p, 1, p});

  Vector tolerated(p);
  double worst = 0;
  for (Index j = 0; j < p; ++j) {
    tolerated[j] = inverse[j] > 0 ? std::sqrt(problem.data.curvature(j)) : kInfinity;
    worst = std::max(worst, std::abs(slopes.data[j]) / tolerated[j]);
  }
  const double goal =
      std::max(tolerance * worst, kEpsilon * problem.data.target_norm(request.target));
  const auto is_done = [&](const Vector& left, double energy) {
    return energy == 0 || std::ranges::equal(left, tolerated, [&](double slope, double norm) {
             return std::abs(slope) <= goal * norm;
           });
  };
  const auto multiply = [&](const Vector& direction, Vector& out) {
    const Array fitted = a.predict({direction.data(), p, 1, p});
    scale_rows(fitted, a.weights.values.data());
    a.correlate(fitted, {out.data(), p, 1, p});
    kernels().doubles.add_weighted({direction.data(), 0}, request.alpha, problem.penalties.data(),
                                   p, out.data());
  };
  const auto precondition = [&](const Vector& left, Vector& out) {
    std::ranges::transform(left, inverse, out.begin(), std::multiplies());
  };
  return conjugate_gradients(multiply, precondition, is_done, most_iterations,
                             Vector(slopes.data, slopes.data + p), coefs);
}

}  // namespace regfast::ridge
