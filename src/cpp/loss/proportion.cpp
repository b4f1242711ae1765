// Half the binomial deviance of a share y of successes, whose trials are in the row's weight:
//
//   log(1 + exp(eta)) - y eta + y log(y) + (1 - y) log(1 - y)
#include <algorithm>
#include <cmath>

#include "linalg/kernels.hpp"
#include "loss/loss.hpp"

namespace regfast {
namespace {

class Proportion final : public RowLoss {
 public:
  // As for labels, everything comes from exp(-|eta|), the odds of the less likely outcome.
  double evaluate_panel(Responses rows, ConstBlock eta, Derivatives out) const override {
    const Index n = eta.rows;
    const double* y = rows.y.data;
    double* odds = out.curvatures.data;
    double* losses = out.slopes.data;
    const auto unlikely_share = [&](Index i) { return eta.data[i] > 0 ? 1 - y[i] : y[i]; };
    Vector logs(2 * n);
    for (Index i = 0; i < n; ++i) {
      odds[i] = -std::abs(eta.data[i]);
      logs[i] = y[i] + 1e-300;
      logs[n + i] = std::max(-y[i], kEpsilon - 1);
    }
    kernels().exp(odds, n, odds);
    kernels().log1p(odds, n, losses);
    kernels().log(logs.data(), n, logs.data());
    kernels().log1p(logs.data() + n, n, logs.data() + n);
    for (Index i = 0; i < n; ++i) {
      const double entropy = -y[i] * logs[i] - (1 - y[i]) * logs[n + i];
      losses[i] += unlikely_share(i) * std::abs(eta.data[i]) - entropy;
    }
    const double loss = dot(losses, rows.weights, n);
    for (Index i = 0; i < n; ++i) {
      const double likelier = 1 / (1 + odds[i]);
      const double excess = odds[i] * likelier - unlikely_share(i);
      out.slopes.data[i] = rows.weights[i] * (eta.data[i] > 0 ? excess : -excess);
      odds[i] *= rows.weights[i] * likelier * likelier;
    }
    return loss;
  }

  double recession(Responses rows, Index row, Index /*predictor*/) const override {
    return std::trunc(2 * rows.y(row, 0) - 1);
  }

  Vector constant_fit(Responses rows) const override {
    double failures = 0;
    for (Index i = 0; i < rows.size(); ++i) failures += rows.weights[i] * (1 - rows.y(i, 0));
    return {std::log(dot(rows.y.data, rows.weights, rows.size())) - std::log(failures)};
  }
};

const Family family("proportion", Family::of<Proportion>);

}  // namespace
}  // namespace regfast
