#include "quadratic/least_squares.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/cost.hpp"
#include "core/run.hpp"
#include "core/trace.hpp"
#include "core/tuning.hpp"
#include "penalty/spec.hpp"
#include "quadratic/gram_form.hpp"
#include "quadratic/residual_form.hpp"

namespace regfast {
namespace {

void clear_columns(Block block, IndexSpan columns) {
  for (const Index j : columns) std::fill_n(block.column(j), block.rows, 0.0);
}

void clear_products(const Moments& moments, IndexSpan columns) {
  clear_columns(moments.products, columns);
  for (const Index j : columns) {
    for (Index k = 0; k < moments.products.cols; ++k) moments.products(j, k) = 0;
  }
}

Trace gram_forms("gram form");
Trace qr_forms("QR form");
Trace residual_forms("residual form");

}  // namespace

Form cheapest_form(const Sample& sample, Index points) {
  if (!sample.has_rows()) return Form::gram;
  const Matrix& x = sample.x;
  const double passes =
      (tuning::kPassesToStart + tuning::kPassesPerPoint * real(points)) * real(sample.y.cols());
  const double saving = x.pass_cost() - square(real(x.cols())) * cost::kCached;
  return x.cols() <= x.rows() && x.gram_cost() < passes * saving ? Form::gram : Form::residual;
}

void require_finite_unweighted_rows(const Sample& sample) {
  if (sample.count_rows() < sample.x.rows())
    sample.x.require_in_range(sample.x.summarise(sample.weights), "X");
}

LeastSquares::LeastSquares(const Sample& sample, bool fit_intercept, Index points, Form first_form)
    : sample_(sample), fit_intercept_(fit_intercept), points_(points), first_form_(first_form) {
  if (first_form_ == Form::gram) {
    x_ = moments().x;
    y_ = moments().y;
    require_finite_unweighted_rows(sample);
  } else {
    x_ = sample.x.summarise(sample.weights);
    y_ = sample.y.summarise(sample.weights);
  }
  require_in_range();
}

LeastSquares::LeastSquares(const Sample& sample, bool fit_intercept, Index points,
                           std::unique_ptr<Moments> known)
    : sample_(sample),
      fit_intercept_(fit_intercept),
      points_(points),
      first_form_(Form::gram),
      x_(known->x),
      y_(known->y) {
  require_in_range();
  adopt([&] { return std::move(known); });
}

void LeastSquares::require_in_range() const {
  const Sample& sample = sample_;
  sample.x.require_in_range(x_, "X");
  sample.y.require_in_range(y_, "y");
  for (Index t = 0; t < sample.y.cols(); ++t) {
    if (y_.mean_square(t) < kLeastSquare &&
        (y_.mean(t) != 0 || !sample.y.is_zero(t, sample.weights))) {
      throw std::invalid_argument(
          "y has values too small to fit: the limit is 1e-140. Rescale it.");
    }
  }
}

void LeastSquares::drop_rounded_constants() {
  for (Index j = 0; fit_intercept_ && j < sample_.x.cols(); ++j) {
    if (!is_rounded_constant(sample_.x, sample_.weights, x_, j)) continue;
    x_.variance[j] = 0;
    dropped_.push_back(j);
  }
  if (first_form_ == Form::gram) clear_products(moments(), dropped_);
}

Index LeastSquares::working_limit(Form form) const {
  const Index n = sample_.x.rows();
  const Index p = sample_.x.cols();
  if (form != Form::residual || !sample_.x.is_dense() || p > n) return p;
  return tuning::most_residual_columns(n, p);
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

double LeastSquares::intercept(Index target, const double* all_coefs) const {
  if (!fit_intercept_) return 0;
  const Index p = std::ssize(x_.origin);
  return (y_.origin[target] - dot(x_.origin.data(), all_coefs, p)) +
         (y_.shift[target] - dot(x_.shift.data(), all_coefs, p));
}

double LeastSquares::term_size(IndexSpan support, const double* coefs) const {
  double size = 0;
  for (const Index j : support) size += std::abs(*coefs++) * std::sqrt(x_.mean_square(j));
  return size;
}

Vector LeastSquares::centred_target(Index target) const {
  return centred_target(target, all_indices(sample_.y.rows()));
}

Vector LeastSquares::centred_target(Index target, IndexSpan rows) const {
  const Index n = std::ssize(rows);
  const Vector ones(n, 1.0);
  const Vector zeros(fit_intercept_ ? 0 : target + 1, 0.0);
  Vector y(whole_lines(n));
  sample_.y.pack(rows, ones.data(), target, (fit_intercept_ ? y_.origin : zeros).data(),
                 {y.data(), n, 1, n});
  y.resize(n);
  for (double& value : y) value -= fit_intercept_ ? y_.shift[target] : 0;
  return y;
}

const CentredMatrix& LeastSquares::centred() {
  return centred_.get([&] {
    return std::make_unique<CentredMatrix>(sample_.x, sample_.weights,
                                           fit_intercept_ ? &x_ : nullptr);
  });
}

const Moments& LeastSquares::moments() {
  return adopt([&] {
    const Moments::Weighted whole{sample_.known, 1};
    return sample_.has_rows() ? std::make_unique<Moments>(sample_)
                              : std::make_unique<Moments>(std::span(&whole, 1));
  });
}

const Moments& LeastSquares::adopt(const std::function<std::unique_ptr<Moments>()>& make) {
  return moments_.get([&] {
    auto moments = make();
    if (!fit_intercept_) moments->uncentre();
    clear_products(*moments, dropped_);
    return moments;
  });
}

const LeastSquares::Rotated& LeastSquares::rotated() {
  return rotated_.get([&] {
    if (!sample_.has_rows()) {
      Vector norms(sample_.y.cols());
      for (Index t = 0; t < sample_.y.cols(); ++t) norms[t] = target_norm(t);
      return std::make_unique<Rotated>(Triangular(moments(), norms));
    }
    Triangular triangular =
        fit_intercept_ ? Triangular(sample_, &x_, &y_) : Triangular(sample_, nullptr, nullptr);
    clear_columns(triangular.r, dropped_);
    return std::make_unique<Rotated>(std::move(triangular));
  });
}

LeastSquares::Rotated::Rotated(Triangular rotated)
    : triangular(std::move(rotated)),
      matrix(dense_matrix(triangular.r)),
      ones{Vector(matrix->rows(), 1.0), true},
      columns(*matrix, ones, nullptr) {}

std::unique_ptr<Quadratic> LeastSquares::quadratic(Form form, Index target) {
  if (form == Form::gram) {
    gram_forms.count();
    const Block yx = moments().yx();
    Vector products(yx.cols);
    for (Index j = 0; j < yx.cols; ++j) products[j] = yx(target, j);
    return std::make_unique<GramForm>(moments().xx(), std::move(products), target_norm(target));
  }
  if (form == Form::accurate && sample_.x.is_dense()) {
    qr_forms.count();
    const Block z = triangular().z;
    return residual_form(rotated().columns, Vector(z.column(target), z.column(target) + z.rows));
  }
  residual_forms.count();
  return residual_form(centred(), centred_target(target));
}

std::unique_ptr<Quadratic> LeastSquares::residual_form(const CentredMatrix& matrix,
                                                       Vector y) const {
  Vector curvatures(sample_.x.cols());
  for (Index j = 0; j < sample_.x.cols(); ++j) curvatures[j] = curvature(j);
  const int exact_screens = points_ > tuning::kPassesToSketch ? 0 : tuning::kPassesToSketch;
  return std::make_unique<ResidualForm>(matrix, std::move(y), std::move(curvatures), exact_screens);
}

}  // namespace regfast
