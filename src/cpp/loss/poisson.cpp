// The Poisson loss with a log link: mu - y - y log(mu / y), where mu = exp(eta).
#include <algorithm>
#include <cmath>

#include "linalg/kernels.hpp"
#include "loss/loss.hpp"

namespace regfast {
namespace {

// Means stop growing here, far above any count, so that their sums and squares stay finite.
constexpr double kLargestPredictor = 340;

class Poisson final : public RowLoss {
 public:
  bool needs_logs() const override { return true; }

  double evaluate_panel(Responses rows, ConstBlock eta, Derivatives out) const override {
    const auto [slopes, curvatures] = out;
    const Index n = eta.rows;
    double* means = curvatures.data;
    double* losses = slopes.data;
    for (Index i = 0; i < n; ++i) means[i] = std::min(eta.data[i], kLargestPredictor);
    kernels().exp(means, n, means);
    for (Index i = 0; i < n; ++i) {
      const double ratio = std::min(eta.data[i], kLargestPredictor) - rows.y(i, 1);
      losses[i] = means[i] - rows.y(i, 0) - rows.y(i, 0) * ratio;
    }
    const double loss = dot(losses, rows.weights, n);
    for (Index i = 0; i < n; ++i) {
      slopes.data[i] = rows.weights[i] * (rows.y(i, 0) - means[i]);
      means[i] *= rows.weights[i];
    }
    return loss;
  }

  double recession(Responses rows, Index row, Index /*predictor*/) const override {
    return rows.y(row, 0) == 0 ? -1 : 0;
  }

  Vector constant_fit(Responses rows) const override {
    return {std::log(dot(rows.y.data, rows.weights, rows.size()))};
  }

  // The log of the mean exposure, which is exact.
  double typical_offset(Responses rows, const double* offsets) const override {
    double top = -kInfinity;
    for (Index i = 0; i < rows.size(); ++i)
      top = rows.weights[i] > 0 ? std::max(top, offsets[i]) : top;
    Vector exposures(rows.size());
    for (Index i = 0; i < rows.size(); ++i) exposures[i] = std::min(offsets[i] - top, 0.0);
    kernels().exp(exposures.data(), rows.size(), exposures.data());
    return top + std::log(dot(exposures.data(), rows.weights, rows.size()));
  }
};

const Family family("poisson", Family::of<Poisson>);

}  // namespace
}  // namespace regfast
