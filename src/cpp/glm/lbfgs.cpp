#include "glm/lbfgs.hpp"

#include <algorithm>
#include <cmath>

#include "core/tuning.hpp"
#include "linalg/kernels.hpp"

namespace regfast {
namespace {

// Curvatures that have vanished are taken to be this share of the null model's.
constexpr double kLeastCurvature = 1e-12;

}  // namespace

Lbfgs::Lbfgs(const Glm& glm, double null_curvature)
    : glm_(glm),
      least_curvature_(kLeastCurvature * null_curvature),
      initial_(glm),
      secants_(tuning::secants(glm.x.entries() / glm.size())) {}

void Lbfgs::set_penalty(const Terms& terms, double alpha) {
  std::deque<Secants::Secant> earlier = secants_.all();
  const auto add_penalty = [&](double sign, Secants::Secant& secant) {
    axpy(-sign, objective_slopes(secant.move, Vector(glm_.size(), 0.0)), secant.fall);
  };
  for (auto& secant : earlier) add_penalty(-1, secant);
  initial_.set_penalty(terms, alpha);
  secants_.clear();
  for (auto& secant : earlier) {
    add_penalty(1, secant);
    secants_.remember(std::move(secant.move), std::move(secant.fall));
  }
}

double Lbfgs::penalty(const Vector& coefs) const {
  const Index p = glm_.x.cols();
  const Vector& l2 = initial_.l2();
  double squares = 0;
  for (Index k = 0; k < glm_.predictors; ++k)
    squares += weighted_squares(&coefs[k * p], {l2.data(), l2.size() - 1});
  for (Index j = glm_.first_intercept(); j < glm_.size(); ++j)
    squares += l2.back() * square(coefs[j]);
  return squares / 2;
}

Vector Lbfgs::objective_slopes(const Vector& coefs, Vector slopes) const {
  const Index p = glm_.x.cols();
  const Vector& l2 = initial_.l2();
  for (Index k = 0; k < glm_.predictors; ++k) {
    kernels().doubles.add_weighted({&coefs[k * p], 0}, -1, l2.data(), p, &slopes[k * p]);
    for (const Index c : initial_.held()) slopes[k * p + c] = 0;
  }
  for (Index j = glm_.first_intercept(); j < glm_.size(); ++j) slopes[j] -= l2.back() * coefs[j];
  return slopes;
}

// The two-loop recursion, with the initial Hessian scaled to fit the last secant.
Vector Lbfgs::direction(Vector slopes, Vector curvatures) {
  for (double& curvature : curvatures) curvature = std::max(curvature, least_curvature_);
  const Vector weights = secants_.reduce(slopes);
  initial_.solve(curvatures, slopes);
  if (weights.empty()) return slopes;
  const Secants::Secant& last = secants_.all().back();
  Vector image = last.fall;
  initial_.solve(curvatures, image);
  const double scale = last.curvature / dot(last.fall, image);
  for (double& value : slopes) value *= scale;
  secants_.expand(weights, slopes);
  return slopes;
}

void Lbfgs::tolerate(const Iterate& x, double tolerance) {
  inverse_tolerated_.resize(glm_.size());
  for (Index j = 0; j < glm_.size(); ++j) {
    const double tolerated = tolerance * x.kkt_scale(j) + x.floor(j);
    inverse_tolerated_[j] = std::isnormal(tolerated) ? 1 / tolerated : 0;
  }
}

double Lbfgs::violation(const Vector& slopes) const {
  return std::transform_reduce(
      slopes.begin(), slopes.end(), inverse_tolerated_.begin(), 0.0,
      [](double a, double b) { return std::max(a, b); },
      [](double slope, double inverse) { return std::abs(slope) * inverse; });
}

}  // namespace regfast
