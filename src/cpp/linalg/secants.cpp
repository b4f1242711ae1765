#include "linalg/secants.hpp"

#include <algorithm>

#include "linalg/kernels.hpp"

namespace regfast {

Vector difference(const Vector& a, const Vector& b) {
  Vector result(a.size());
  std::ranges::transform(a, b, result.begin(), std::minus());
  return result;
}

bool Secants::remember(Vector move, Vector fall) {
  const double curvature = dot(move, fall);
  if (!(curvature > 0 && curvature < kInfinity)) return false;
  if (std::ssize(secants_) == capacity_) secants_.pop_front();
  secants_.push_back({std::move(move), std::move(fall), curvature});
  return true;
}

Vector Secants::reduce(Vector& slopes) const {
  Vector weights(secants_.size());
  for (Index k = std::ssize(secants_) - 1; k >= 0; --k) {
    weights[k] = dot(secants_[k].move, slopes) / secants_[k].curvature;
    axpy(-weights[k], secants_[k].fall, slopes);
  }
  return weights;
}

void Secants::expand(const Vector& weights, Vector& step) const {
  for (Index k = 0; k < std::ssize(secants_); ++k)
    axpy(weights[k] - dot(secants_[k].fall, step) / secants_[k].curvature, secants_[k].move, step);
}

}  // namespace regfast
