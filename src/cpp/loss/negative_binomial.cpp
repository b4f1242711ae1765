// Half the negative binomial deviance with a log link, for the variance mu + mu^2 / theta:
//
//   y log(1 - theta gap / mu) + theta log(1 + gap),   where gap = (mu - y) / (y + theta)
//
// Unlike the usual form, this one keeps its digits for huge counts and for a huge theta.
#include <algorithm>
#include <cmath>

#include "linalg/kernels.hpp"
#include "loss/loss.hpp"

namespace regfast {
namespace {

// Means stay within exp of this, up or down, so that their ratios to counts stay finite.
constexpr double kLargestPredictor = 340;

class NegativeBinomial final : public RowLoss {
 public:
  explicit NegativeBinomial(const LossSpec& spec) : theta_(spec.parameters.at("theta")) {}

  double evaluate_panel(Responses rows, ConstBlock eta, Derivatives out) const override {
    const Index n = eta.rows;
    const double* y = rows.y.data;
    const double theta = theta_;
    Vector means(n);
    double* first = out.slopes.data;
    double* second = out.curvatures.data;
    for (Index i = 0; i < n; ++i)
      means[i] = std::min(std::max(eta.data[i], -kLargestPredictor), kLargestPredictor);
    kernels().exp(means.data(), n, means.data());
    for (Index i = 0; i < n; ++i) {
      const double gap = (means[i] - y[i]) / (y[i] + theta);
      first[i] = std::max(-theta * gap / means[i], kEpsilon - 1);
      second[i] = std::max(gap, kEpsilon - 1);
    }
    kernels().log1p(first, n, first);
    kernels().log1p(second, n, second);
    for (Index i = 0; i < n; ++i) first[i] = y[i] * first[i] + theta * second[i];
    const double loss = dot(first, rows.weights, n);
    for (Index i = 0; i < n; ++i) {
      const double inverse = 1 / (means[i] + theta);
      const double weight = rows.weights[i] * theta * inverse;
      out.slopes.data[i] = weight * (y[i] - means[i]);
      out.curvatures.data[i] = weight * (y[i] + theta) * (means[i] * inverse);
    }
    return loss;
  }

  double recession(Responses rows, Index row, Index /*predictor*/) const override {
    return rows.y(row, 0) == 0 ? -1 : 0;
  }

  Vector constant_fit(Responses rows) const override {
    return {std::log(dot(rows.y.data, rows.weights, rows.size()))};
  }

 private:
  double theta_;
};

const Family family("negative_binomial", Family::of<NegativeBinomial>);

}  // namespace
}  // namespace regfast
