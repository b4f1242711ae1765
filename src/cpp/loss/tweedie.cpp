// Half the Tweedie deviance of power p. With a = 1 - p and b = 2 - p, it is
//
//   max(y, 0)^b / (a b) - y mu^a / a + mu^b / b
//
// Under either link its curvature mixes a term in y and a term in mu alone, which have the same
// mean. Where one has a negative share, the loss is not convex. The other then stands alone: it is
// positive and keeps that mean, so Newton's steps have the right length near the optimum.
// Above power 2 under the log link, that would understate the curvature of a large y by a factor of
// p - 1, and steps would overshoot. So there each row has its true curvature, down to a floor.
#include <algorithm>
#include <array>
#include <cmath>

#include "linalg/kernels.hpp"
#include "linalg/products.hpp"
#include "loss/loss.hpp"

namespace regfast {
namespace {

// Powers of a mean stop growing at exp of this, so that their sums and squares stay finite.
constexpr double kLargestExponent = 340;
// With a or b nearer to zero, the three terms cancel too many digits to be summed as they are.
constexpr double kNearPole = 0.02;
// Above power 2, a row keeps this share of y mu^a as curvature. Less allows longer, riskier steps.
constexpr double kLeastShare = 0.25;
// Under the identity link, a mean is barred from falling far below this share of a typical one.
constexpr double kLeastMean = 1e-8;

// (exp(c x) - 1) / c, and its limit at c = 0.
double box_cox(double c, double x) { return c == 0 ? x : std::expm1(c * x) / c; }

// The loss over mu^b, from y / mu, in a form that has no poles.
double relative_loss(double a, double b, double ratio) {
  if (ratio <= 0) return ratio < 0 ? 1 / b - ratio / a : 1 / b;
  const double log_ratio = std::log(ratio);
  return ratio * box_cox(a, log_ratio) - box_cox(b, log_ratio);
}

class Tweedie final : public RowLoss {
 public:
  explicit Tweedie(const LossSpec& spec)
      : a_(1 - spec.parameters.at("power")),
        b_(2 - spec.parameters.at("power")),
        highest_(kLargestExponent / std::max(std::abs(a_), std::abs(b_))) {}

  double evaluate_panel(Responses rows, ConstBlock eta, Derivatives out) const override {
    double loss = 0;
    for (Index top = 0; top < eta.rows; top += kPanelRows) {
      loss += evaluate_rows(rows.part(top, std::min(kPanelRows, eta.rows - top)), eta.data + top,
                            out.slopes.data + top, out.curvatures.data + top);
    }
    return loss;
  }

  double recession(Responses rows, Index row, Index /*predictor*/) const override {
    return rows.y(row, 0) <= 0 ? -1 : 0;
  }

  Vector constant_fit(Responses rows) const override {
    return {std::log(std::max(dot(rows.y.data, rows.weights, rows.size()), 0.0))};
  }

 private:
  double clamped(double eta) const { return std::min(std::max(eta, -highest_), highest_); }

  // Claims are mostly zero, and such a row needs only mu^b. So the others are gathered.
  double evaluate_rows(Responses rows, const double* eta, double* slopes,
                       double* curvatures) const {
    const Index n = rows.size();
    const double* y = rows.y.data;
    std::array<Index, kPanelRows> nonzero;
    std::array<double, kPanelRows> mu_b;
    std::array<double, kPanelRows> mu_a;
    std::array<double, kPanelRows> y_b;
    for (Index i = 0; i < n; ++i) mu_b[i] = b_ * clamped(eta[i]);
    kernels().exp(mu_b.data(), n, mu_b.data());
    const double share = std::clamp(b_, 0.0, 1.0);
    for (Index i = 0; i < n; ++i) {
      slopes[i] = -rows.weights[i] * mu_b[i];
      curvatures[i] = -share * slopes[i];
    }

    Index count = 0;
    for (Index i = 0; i < n; ++i) {
      nonzero[count] = i;
      count += y[i] != 0 ? 1 : 0;
    }
    for (Index k = 0; k < count; ++k) {
      mu_a[k] = a_ * clamped(eta[nonzero[k]]);
      y_b[k] = std::abs(y[nonzero[k]]);
    }
    kernels().exp(mu_a.data(), count, mu_a.data());
    kernels().log(y_b.data(), count, y_b.data());
    for (Index k = 0; k < count; ++k) y_b[k] *= b_;
    kernels().exp(y_b.data(), count, y_b.data());

    const bool is_near_pole = std::min(std::abs(a_), std::abs(b_)) < kNearPole;
    const double over_ab = is_near_pole ? 0 : 1 / (a_ * b_);
    double loss = 0;
    for (Index k = 0; k < count; ++k) {
      const Index i = nonzero[k];
      const double weight = rows.weights[i];
      const double y_mu_a = y[i] * mu_a[k];
      loss += weight * (is_near_pole
                            ? mu_b[i] * relative_loss(a_, b_, y_mu_a / mu_b[i])
                            : ((y[i] > 0 ? y_b[k] : 0) - b_ * y_mu_a + a_ * mu_b[i]) * over_ab);
      slopes[i] += weight * y_mu_a;
      curvatures[i] += weight * (b_ < 0 ? std::max(b_ * mu_b[i] - a_ * y_mu_a, kLeastShare * y_mu_a)
                                        : (1 - share) * y_mu_a);
      mu_b[i] = 0;
    }
    return count < n ? loss + dot(mu_b.data(), rows.weights, n) / b_ : loss;
  }

  double a_;
  double b_;
  double highest_;
};

// A mean must be positive. Below a floor the loss goes on as a steep parabola, so that every step
// has a finite loss, and a mean whose optimum is zero stops there.
class IdentityTweedie final : public RowLoss {
 public:
  explicit IdentityTweedie(const LossSpec& spec)
      : power_(spec.parameters.at("power")), typical_mean_(spec.parameters.at("typical_mean")) {}

  double unit() const override { return typical_mean_; }

  double evaluate_panel(Responses rows, ConstBlock eta, Derivatives out) const override {
    const double share = std::clamp(power_, 0.0, 1.0);
    // Below power 1 the loss is flat at the floor, so the parabola borrows that power's curvature.
    const double steepness = std::pow(kLeastMean, share - 1 + std::min(power_, 0.0));
    double loss = 0;
    for (Index i = 0; i < eta.rows; ++i) {
      const double mean = std::max(eta.data[i], kLeastMean * typical_mean_);
      const double shortfall = mean - eta.data[i];
      const double ratio = rows.y(i, 0) / mean;
      const double precision = rows.weights[i] * std::pow(mean, -power_);
      const double slope = precision * (rows.y(i, 0) - mean);
      const double curvature =
          precision * (shortfall > 0 ? std::max(ratio, steepness) : share * ratio + (1 - share));
      loss += precision * square(mean) * relative_loss(1 - power_, 2 - power_, ratio) +
              shortfall * (slope + curvature * shortfall / 2);
      out.slopes.data[i] = slope + curvature * shortfall;
      out.curvatures.data[i] = curvature;
    }
    return loss;
  }

  Vector constant_fit(Responses rows) const override {
    return {dot(rows.y.data, rows.weights, rows.size())};
  }

  // The least, so that every mean starts out positive.
  double typical_offset(Responses rows, const double* offsets) const override {
    double least = kInfinity;
    for (Index i = 0; i < rows.size(); ++i)
      least = rows.weights[i] > 0 ? std::min(least, offsets[i]) : least;
    return least;
  }

 private:
  double power_;
  double typical_mean_;
};

// Two powers have simpler losses of their own.
std::unique_ptr<Loss> tweedie(const LossSpec& spec) {
  const double power = spec.parameters.at("power");
  if (power == 1 || power == 2) return make_loss({power == 1 ? "poisson" : "gamma"});
  return std::make_unique<Tweedie>(spec);
}

const Family log_link("tweedie", tweedie);
const Family identity_link("identity_tweedie", Family::of<IdentityTweedie>);

}  // namespace
}  // namespace regfast
