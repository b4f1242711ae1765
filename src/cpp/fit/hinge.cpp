#include "fit/hinge.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "core/cost.hpp"
#include "core/run.hpp"
#include "fit/glm.hpp"
#include "linalg/kernels.hpp"
#include "linalg/products.hpp"

namespace regfast {
namespace {

// A margin's error costs the objective in first order, so `tol` is tightened by this much: a
// little for sweeps, and more for Newton's method, where that costs a round or two.
constexpr double kSweepTightening = 0.02;
constexpr double kNewtonTightening = 1e-3;
// Rows are positively correlated as a rule, and overshooting each one's minimum halves the passes.
constexpr double kRelaxation = 1.5;
// Coordinate descent gives way after the cost of this many passes over the rows, or of as many
// Hessians if that is less.
constexpr double kMostPasses = 3000;
constexpr double kMostHessians = 4;
// A narrow rounding needs fewer rounds, but more Newton steps in each. It starts where a row curves
// the objective this many times more than the penalty does, and narrows after each easy round.
constexpr double kFirstStiffness = 10;
constexpr Index kFewChecks = 3;
constexpr Index kMostChecks = 20;
constexpr double kNarrowing = 3;
constexpr double kLeastWidth = 1e-4;

// What the machines share.
struct Data {
  const Matrix& rows;
  double intercept_scaling;
  Vector squared_norms;
  Weights ones;
  Lazy<Matrix> columns;
};

// The dual point, as each row's share t_i of C_i, and b = sum_i t_i y_i C_i x_i.
class Machine {
 public:
  Machine(const Data& data, const double* bounds, double* coefs)
      : data_(data), bounds_(bounds), coefs_(coefs), shares_(data.rows.cols(), 0.0) {
    std::fill_n(coefs, data.rows.rows(), 0.0);
    for (Index i = 0; i < data.rows.cols(); ++i) {
      if (bounds[i] != 0) weighted_.push_back(i);
    }
  }

  HingeFit solve(Stopping stopping) {
    const double goal = kSweepTightening * stopping.tolerance;
    HingeFit fit;
    descend(goal, stopping.most_iterations / 2, fit);
    if (!(fit.kkt <= goal)) multiply(kNewtonTightening * stopping.tolerance, stopping, fit);
    fit.intercept = intercept_;
    fit.converged = fit.kkt <= std::max(stopping.tolerance, rounding());
    fit.term_size = terms();
    return fit;
  }

 private:
  double sign(Index i) const { return std::copysign(1.0, bounds_[i]); }
  double shortfall(Index i) const {
    return 1 - sign(i) * (data_.rows.dot(i, 0, coefs_) + intercept_);
  }
  double violation(Index i, double gap) const {
    return (gap > 0 ? shares_[i] < 1 : shares_[i] > 0) ? std::abs(gap) : 0;
  }
  // The largest sum of |x_ij b_j| that a row can have, and the rounding that it gives a margin.
  double terms() const {
    return std::sqrt(std::ranges::max(data_.squared_norms)) *
           std::sqrt(dot(coefs_, coefs_, data_.rows.rows()));
  }
  double rounding() const { return 16 * kRounding * (1 + std::abs(intercept_) + terms()); }

  // One pass in random order. Drops the rows that press against a bound by more than `leeway`.
  double sweep(Indices& active, double leeway) {
    for (Index k = std::ssize(active); k > 1; --k)
      std::swap(active[k - 1], active[static_cast<Index>((std::uint64_t{bits_()} * k) >> 32)]);
    double worst = 0;
    Index kept = 0;
    for (Index k = 0; k < std::ssize(active); ++k) {
      if (k % 1024 == 0) checkpoint();
      const Index i = active[k];
      const double gap = shortfall(i);
      const double amount = violation(i, gap);
      spent_ += data_.rows.column_cost(i);
      if (amount > 0 || std::abs(gap) <= leeway) active[kept++] = i;
      if (amount == 0) continue;
      worst = std::max(worst, amount);
      const double curvature =
          std::abs(bounds_[i]) * (data_.squared_norms[i] + square(data_.intercept_scaling));
      const double share = std::clamp(shares_[i] + kRelaxation * gap / curvature, 0.0, 1.0);
      const double step = (share - std::exchange(shares_[i], share)) * bounds_[i];
      data_.rows.add_weighted(i, 0, step, data_.ones, coefs_);
      intercept_ += step * square(data_.intercept_scaling);
    }
    active.resize(kept);
    return worst;
  }

  void descend(double goal, Index most_iterations, HingeFit& fit) {
    double pass = 0;
    for (const Index i : weighted_) pass += data_.rows.column_cost(i);
    const double p = real(data_.rows.rows());
    const double hessian = pass * (4 + p / 8) + p * p * p * cost::kBlocked;
    const double budget = std::min(kMostPasses * pass, kMostHessians * hessian);
    fit.kkt = kInfinity;
    while (!(fit.kkt <= goal) && spent_ < budget && fit.iterations < most_iterations) {
      ++fit.iterations;
      Indices active = weighted_;
      double worst = fit.kkt = sweep(active, fit.kkt);
      if (worst <= goal) return;
      const double enough = std::max(goal / 2, worst / 10);
      for (const double limit = std::min(budget, spent_ + 10 * pass);
           worst > enough && spent_ < limit;)
        worst = sweep(active, worst);
    }
  }

  // Each round minimises over b with the hinge rounded over `width` and shifted by width t_i. Its
  // slopes there are the next shares.
  void multiply(double goal, Stopping stopping, HingeFit& fit) {
    const Matrix& x = data_.columns.get([&] { return data_.rows.transposed(); });
    const Index n = x.rows();
    const Index p = x.cols();
    Vector y(n);
    Vector offsets(n);
    Vector sizes(n);
    for (Index i = 0; i < n; ++i) y[i] = bounds_[i] > 0 ? 1 : 0;
    for (Index i = 0; i < n; ++i) sizes[i] = std::abs(bounds_[i]);
    const Weights weights = Weights::normalised(sizes.data(), n);
    const double alpha = 1 / std::reduce(sizes.begin(), sizes.end());
    PathSpec spec{{.l1_ratio = 0}, {{&alpha, 1}}, {1, kMostChecks}, p + 1};

    Vector start(p + 1, 0.0);
    double width = std::max(1.0, dot(sizes.data(), data_.squared_norms.data(), n) / real(n) / kFirstStiffness);
    while (fit.iterations < stopping.most_iterations) {
      ++fit.iterations;
      for (Index i = 0; i < n; ++i) offsets[i] = -sign(i) * width * shares_[i];
      const auto family = rounded_hinge(width);
      const Response response{
          *family, y.data(), {offsets.data(), n, 1, n}, data_.intercept_scaling};
      const PathPoint point = glm_path(x, response, weights, data_.intercept_scaling > 0, spec,
                                       {start.data(), p + 1, 1, p + 1}, nullptr)
                                  .points[0];
      std::ranges::fill(start, 0.0);
      for (Index k = 0; k < std::ssize(point.support); ++k)
        start[point.support[k]] = point.coefs[k];
      intercept_ = start[p] = point.intercepts[0];
      std::copy_n(start.begin(), p, coefs_);

      double worst = 0;
      for (const Index i : weighted_) {
        const double gap = shortfall(i);
        shares_[i] = std::clamp(shares_[i] + gap / width, 0.0, 1.0);
        worst = std::max(worst, violation(i, gap));
      }
      const Certificate& certificate = point.solution.certificate;
      const bool is_solved = certificate.converged && spec.stopping.tolerance <= 100 * goal;
      fit.kkt = std::max(worst, is_solved ? 0 : certificate.kkt);
      if (fit.kkt <= std::max(goal, rounding())) return;
      spec.stopping.tolerance = std::clamp(100 * worst, goal, 1.0);
      if (point.solution.iterations <= kFewChecks) width = std::max(width / kNarrowing, kLeastWidth);
    }
  }

  const Data& data_;
  const double* bounds_;
  double* coefs_;
  double intercept_ = 0;
  Vector shares_;
  Indices weighted_;
  double spent_ = 0;
  std::mt19937 bits_;  // NOLINT(cert-msc51-cpp): the same order every time
};

}  // namespace

std::vector<HingeFit> fit_hinge(const Matrix& rows, ConstBlock bounds, double intercept_scaling,
                                Stopping stopping, Block coefs) {
  Data data{rows, intercept_scaling, Vector(rows.cols()), {Vector(rows.rows(), 1.0), true}, {}};
  rows.square_dots(all_indices(rows.cols()), Vector(rows.cols(), 0.0).data(),
                   data.ones.values.data(), data.squared_norms.data());
  std::vector<HingeFit> fits(bounds.cols);
  parallel_for(bounds.cols, 10 * real(bounds.cols) * rows.pass_cost(), [&](Index k) {
    fits[k] = Machine(data, bounds.column(k), coefs.column(k)).solve(stopping);
  });
  return fits;
}

}  // namespace regfast
