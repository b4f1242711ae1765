// Half the Gamma deviance with a log link: y / mu - 1 - log(y / mu), where mu = exp(eta).
#include <algorithm>
#include <cmath>

#include "linalg/kernels.hpp"
#include "loss/loss.hpp"

namespace regfast {
namespace {

// The ratio y / mu stops growing at exp of this, so that its sums and squares stay finite.
constexpr double kLargestLogRatio = 340;

class Gamma final : public RowLoss {
 public:
  bool needs_logs() const override { return true; }

  double evaluate_panel(Responses rows, ConstBlock eta, Derivatives out) const override {
    const Index n = eta.rows;
    double* ratios = out.curvatures.data;
    double* logs = out.slopes.data;
    for (Index i = 0; i < n; ++i) logs[i] = std::min(rows.y(i, 1) - eta.data[i], kLargestLogRatio);
    kernels().exp(logs, n, ratios);
    for (Index i = 0; i < n; ++i) logs[i] = (ratios[i] - 1) - logs[i];
    const double loss = dot(logs, rows.weights, n);
    for (Index i = 0; i < n; ++i) {
      out.slopes.data[i] = rows.weights[i] * (ratios[i] - 1);
      ratios[i] *= rows.weights[i];
    }
    return loss;
  }

  Vector constant_fit(Responses rows) const override {
    return {std::log(dot(rows.y.data, rows.weights, rows.size()))};
  }
};

const Family family("gamma", Family::of<Gamma>);

}  // namespace
}  // namespace regfast
