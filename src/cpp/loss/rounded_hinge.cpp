// A loss in u = 1 - m that is zero up to u = 0, quadratic up to a width, and linear beyond. The
// margin m is eta for y = 1 and -eta for y = 0. An infinite width gives the squared hinge.
#include <algorithm>

#include "linalg/kernels.hpp"
#include "loss/family.hpp"

namespace regfast {
namespace {

class RoundedHinge final : public Family {
 public:
  RoundedHinge(double curvature, double width) : curvature_(curvature), width_(width) {}

  double evaluate(Responses rows, ConstBlock eta, Block slopes, Block curvatures) const override {
    const auto shortfall = [&](Index i) { return 1 - (2 * rows.y[i] - 1) * eta.data[i]; };
    double* losses = curvatures.data;
    for (Index i = 0; i < eta.rows; ++i) {
      const double bent = std::min(std::max(shortfall(i), 0.0), width_);
      losses[i] = curvature_ * bent * (shortfall(i) - bent / 2);
      slopes.data[i] = rows.weights[i] * (2 * rows.y[i] - 1) * curvature_ * bent;
    }
    const double loss = dot(losses, rows.weights, eta.rows);
    for (Index i = 0; i < eta.rows; ++i) {
      const bool is_bent = shortfall(i) > 0 && shortfall(i) <= width_;
      curvatures.data[i] = is_bent ? rows.weights[i] * curvature_ : 0;
    }
    return loss;
  }

  Vector constant_fit(Responses rows, Index count) const override {
    return {2 * dot(rows.y, rows.weights, count) - 1};
  }

 private:
  double curvature_;
  double width_;
};

}  // namespace

std::unique_ptr<Family> squared_hinge_family(Index /*classes*/) {
  return std::make_unique<RoundedHinge>(2, kInfinity);
}

std::unique_ptr<Family> rounded_hinge(double width) {
  return std::make_unique<RoundedHinge>(1 / width, width);
}

}  // namespace regfast
