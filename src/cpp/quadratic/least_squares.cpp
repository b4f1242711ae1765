#include "quadratic/least_squares.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/cost.hpp"
#include "core/run.hpp"
#include "quadratic/gram_form.hpp"
#include "quadratic/residual_form.hpp"

namespace regfast {
namespace {

// A fit in residual form costs about this many passes over X to start, and then for each point.
constexpr double kPassesToStart = 20;
constexpr double kPassesAPoint = 3;
// A single fit seldom makes more passes than this, so it starts without cheap estimates of the
// slopes, which cost several passes to prepare.
constexpr int kPassesToSketch = 12;

}  // namespace

LeastSquares::LeastSquares(const Sample& sample, bool fit_intercept, Index points)
    : sample_(sample),
      fit_intercept_(fit_intercept),
      points_(points),
      first_form_(gram_repays() ? Form::gram : Form::residual) {
  if (first_form_ == Form::gram) {
    x_ = moments().x;
    y_ = moments().y;
    // The moments skip rows of weight zero, where a NaN is still an error.
    if (std::ranges::min(sample.weights.values) == 0) {
      sample.x.require_in_range(sample.x.summarise(sample.weights), "X");
    }
  } else {
    x_ = sample.x.summarise(sample.weights);
    y_ = sample.y.summarise(sample.weights);
  }
  sample.x.require_in_range(x_, "X");
  sample.y.require_in_range(y_, "y");
  for (Index t = 0; t < sample.y.cols(); ++t) {
    if (y_.mean_square(t) < kLeastSquare && !sample.y.is_zero(t, sample.weights)) {
      throw std::invalid_argument(
          "Input y has values too small to fit: the limit is 1e-140. Rescale it.");
    }
  }
}

bool LeastSquares::gram_repays() const {
  const Matrix& x = sample_.x;
  const double passes = (kPassesToStart + kPassesAPoint * real(points_)) * real(sample_.y.cols());
  const double saving = x.pass_cost() - square(real(x.cols())) * cost::kCached;
  return x.cols() <= x.rows() && x.gram_cost() < passes * saving;
}

Index LeastSquares::working_limit(Form form) const {
  const Index n = sample_.x.rows();
  const Index p = sample_.x.cols();
  if (form != Form::residual || !sample_.x.is_dense() || p > n) return p;
  // Working columns may be copied. Allow a tenth of X, or what the Gram matrix would take.
  return std::max(p / 10, std::min(p * p / n, p / 2));
}

double LeastSquares::intercept(Index target, IndexSpan support, const double* coefs) const {
  if (!fit_intercept_) return 0;
  double origin = y_.origin[target];
  double shift = y_.shift[target];
  for (const Index j : support) {
    origin = std::fma(-x_.origin[j], *coefs, origin);
    shift -= x_.shift[j] * *coefs++;
  }
  return origin + shift;
}

const Moments& LeastSquares::moments() {
  if (!moments_) {
    moments_.emplace(sample_);
    if (!fit_intercept_) moments_->uncentre();
  }
  return *moments_;
}

LeastSquares::Rotated::Rotated(Triangular rotated)
    : triangular(std::move(rotated)),
      matrix(dense_matrix(triangular.r)),
      ones{Vector(matrix->rows(), 1.0), true},
      columns(*matrix, ones, nullptr) {}

std::unique_ptr<Quadratic> LeastSquares::quadratic(Form form, Index target) {
  const auto lock = lock_patiently(mutex_);
  const Summary* x = fit_intercept_ ? &x_ : nullptr;
  if (form == Form::gram) {
    const Block yx = moments().yx();
    Vector products(yx.cols);
    for (Index j = 0; j < yx.cols; ++j) products[j] = yx(target, j);
    return std::make_unique<GramForm>(moments().xx(), std::move(products), target_norm(target));
  }
  if (form == Form::accurate && sample_.x.is_dense()) {
    if (!rotated_) rotated_.emplace(Triangular(sample_, x, fit_intercept_ ? &y_ : nullptr));
    const Block z = rotated_->triangular.z;
    return residual_form(rotated_->columns, Vector(z.column(target), z.column(target) + z.rows));
  }
  if (!centred_) centred_.emplace(sample_.x, sample_.weights, x);
  Vector y = sample_.y.column(target);
  if (fit_intercept_) {
    for (double& value : y) value = (value - y_.origin[target]) - y_.shift[target];
  }
  return residual_form(*centred_, std::move(y));
}

std::unique_ptr<Quadratic> LeastSquares::residual_form(const CentredMatrix& matrix,
                                                       Vector y) const {
  Vector curvatures(sample_.x.cols());
  for (Index j = 0; j < sample_.x.cols(); ++j) curvatures[j] = curvature(j);
  const int exact_surveys = points_ > kPassesToSketch ? 0 : kPassesToSketch;
  return std::make_unique<ResidualForm>(matrix, std::move(y), std::move(curvatures), exact_surveys);
}

}  // namespace regfast
