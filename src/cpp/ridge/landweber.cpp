#include "ridge/landweber.hpp"

#include <cmath>
#include <stdexcept>

#include "linalg/lapack.hpp"
#include "linalg/products.hpp"
#include "ridge/direct.hpp"
#include "ridge/dual_rows.hpp"
#include "ridge/spectrum.hpp"

namespace regfast {
namespace {

using lapack::plain;
using lapack::transposed;

// Fits made together, each with a vector of the shorter side's length.
constexpr Index kBatch = 64;

// The filter factor f and its complement 1 - f, each to full precision.
struct FilterFactor {
  FilterFactor(double rate, double iterations) {
    const double exponent = rate < 1 ? iterations * std::log1p(-rate) : 0;
    complement = rate < 1 ? std::exp(exponent) : std::pow(1 - rate, iterations);
    value = rate < 1 ? -std::expm1(exponent) : 1 - complement;
  }

  double value;
  double complement;
};

class Landweber {
 public:
  Landweber(const ridge::RidgeProblem& problem, double most_iterations, double step)
      : problem_(problem),
        rows_(problem.data, problem.data.sample().count_rows() > problem.cols() + 1),
        inverse_penalties_(problem.cols()) {
    double trace = 0;
    for (Index j = 0; j < problem.cols(); ++j) {
      inverse_penalties_[j] = problem.data.curvature(j) > 0 ? 1 / problem.penalties[j] : 0;
      trace += problem.data.curvature(j) * inverse_penalties_[j];
    }
    RowGram gram(rows_.a, rows_.indices);
    gram.reweight(inverse_penalties_);
    // k iterations resolve what an alpha of 1 / (k step) does.
    const double least_alpha = (step > 0 ? 1 / step : trace / real(rows_.size())) / most_iterations;
    spectrum_ = std::make_unique<ridge::Spectrum>(gram, rows_.centring, Array(rows_.size(), 0),
                                                  Vector(), least_alpha);
    rotated_ = lapack::product(transposed(spectrum_->vectors()), plain(rows_.y));

    const double largest = spectrum_->size() > 0 ? spectrum_->values().back() : 0;
    step_ = step > 0 ? step : 1 / (largest > 0 ? largest : 1);
    if (step_ * largest >= 2) {
      throw std::invalid_argument(
          "Gradient descent diverges at this step, which is " + std::to_string(step_ * largest) +
          " times the default of one over the largest squared singular value of X. It must be "
          "under 2 times that.");
    }
  }

  double step() const { return step_; }

  // Records entry `place` of the errors, and returns diag(f / v) U'y.
  Array filter(double iterations, Index place, ridge::LeaveOneOut::Totals& errors) const {
    Array duals = copy_of(rotated_);
    double dof = problem_.data.has_intercept() ? 1 : 0;
    const double rows = real(problem_.data.sample().count_rows());
    const double spare = rows - dof - real(duals.rows);  // dimensions that no iterate fits
    Vector left(duals.rows);
    double unit = spare > 0 ? 1 : 0;  // Both parts of GCV may vanish, and must not underflow.
    for (Index k = 0; k < duals.rows; ++k) {
      const double value = std::max(spectrum_->values()[k], 0.0);
      const FilterFactor f(step_ * value, iterations);
      dof += f.value;
      unit = std::max(unit, std::abs(left[k] = f.complement));
      for (Index t = 0; t < duals.cols; ++t) duals(k, t) *= value > 0 ? f.value / value : 0;
    }
    for (double& share : left) share = std::isnormal(unit) ? share / unit : 0;
    const double complement = (spare + std::reduce(left.begin(), left.end())) / rows;
    errors.dof[place] = dof;
    for (Index t = 0; t < duals.cols; ++t) {
      double squares = 0;
      for (Index k = 0; k < duals.rows; ++k) squares += square(left[k] * rotated_(k, t));
      errors.squares(t, place) = squares * unit * unit;
      errors.gcv(t, place) = complement > 0 ? squares / square(complement) : kInfinity;
    }
    return duals;
  }

  // coefs = D^-1 A'U duals
  void to_primal(ConstBlock duals, Block coefs) const {
    rows_.to_primal(lapack::product(plain(spectrum_->vectors()), plain(duals)), inverse_penalties_,
                    coefs);
  }

  Index rank() const { return rotated_.rows; }

 private:
  const ridge::RidgeProblem& problem_;
  ridge::DualRows rows_;
  Vector inverse_penalties_;
  std::unique_ptr<ridge::Spectrum> spectrum_;
  Array rotated_;  // U'y
  double step_;
};

}  // namespace

LandweberPath fit_landweber(const Sample& sample, const RidgeSpec& spec,
                            std::span<const double> iterations, double step, Block coefs) {
  ridge::require_decomposable(sample);
  LeastSquares data(sample, spec.fit_intercept, 1, Form::residual);
  require_no_underflow(sample.x, sample.weights, data.columns(), spec.penalty, 0);
  const ridge::RidgeProblem problem = ridge::pose(data, spec.penalty);
  const Landweber landweber(problem, std::max(iterations.back(), 1.0), step);

  const Index m = std::ssize(iterations);
  const Index targets = problem.targets();
  LandweberPath path{landweber.step(),
                     {},
                     {Vector(m), {}, Array(targets, m), Array(targets, m, 0.0)},
                     data.columns().variance};
  const double work =
      real(m) * (real(landweber.rank()) + real(problem.cols())) * real(landweber.rank());
  parallel_ranges(m, ceil_div(kBatch, targets), work, [&](Index first, Index count) {
    const Array duals(landweber.rank(), count * targets);
    for (Index k = 0; k < count; ++k) {
      copy(landweber.filter(iterations[first + k], first + k, path.errors),
           duals.columns(k * targets, targets));
    }
    landweber.to_primal(duals, coefs.columns(first * targets, duals.cols));
  });

  const Indices all = all_indices(problem.cols());
  for (Index c = 0; c < coefs.cols; ++c) {
    const double* b = coefs.column(c);
    path.fits.reports.push_back({data.intercept(c % targets, all, b), 0, true, 0,
                                 data.term_size(all, b), problem.penalty_of(b)});
  }
  for (Index t = 0; t < targets; ++t) path.fits.target_scales.push_back(data.target_norm(t));
  return path;
}

}  // namespace regfast
