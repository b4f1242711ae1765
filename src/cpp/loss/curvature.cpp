#include "loss/curvature.hpp"

#include <algorithm>
#include <cmath>

#include "core/run.hpp"
#include "linalg/kernels.hpp"
#include "linalg/products.hpp"

namespace regfast {
namespace {

class DiagonalCurvature final : public RowCurvature {
 public:
  explicit DiagonalCurvature(ConstBlock c) : c_{Vector(c.data, c.data + c.rows)} {}

  void apply_to_rows(Index top, Block v) const override { scale_rows(v, &c_.values[top]); }
  void add_product(double scale, PredictorColumn z, Block v) const override {
    z.x.add_weighted(z.j, z.origin, scale, c_, v.data);
  }

  ConstBlock diagonal() const override { return {c_.values.data(), std::ssize(c_.values), 1, 0}; }
  Weights entries(Index /*k*/, Index /*l*/) const override { return c_; }

  ConstBlock diagonal_part() const override { return diagonal(); }

 private:
  Weights c_;
};

class SoftmaxCurvature final : public RowCurvature {
 public:
  // c_k - c_k^2 / sum(c) is computed as c_k times the share of the others, which does not cancel.
  explicit SoftmaxCurvature(Array c)
      : c_(std::move(c)), diagonal_(c_.rows, c_.cols), inverse_totals_(c_.rows) {
    for_panels([&](Index top, Index height) {
      const ConstBlock own = c_.part(top, 0, height, c_.cols);
      const Block diagonal = diagonal_.part(top, 0, height, c_.cols);
      double* inverse = &inverse_totals_[top];
      Vector sums(height, 0.0);
      for (Index k = 0; k < own.cols; ++k) {
        std::ranges::copy(sums, diagonal.column(k));
        axpy(1, own.column(k), height, sums.data());
      }
      for (Index i = 0; i < height; ++i) inverse[i] = std::isnormal(sums[i]) ? 1 / sums[i] : 0;
      std::ranges::fill(sums, 0.0);
      for (Index k = own.cols - 1; k >= 0; --k) {
        for (Index i = 0; i < height; ++i)
          diagonal(i, k) = (diagonal(i, k) + sums[i]) * inverse[i] * own(i, k);
        axpy(1, own.column(k), height, sums.data());
      }
    });
  }

  // c (v - the mean of v under c). Centring twice keeps the rounding of a large mean from lending
  // curvature to a move of all predictors alike.
  void apply_to_rows(Index top, Block v) const override {
    const ConstBlock own = c_.part(top, 0, v.rows, c_.cols);
    Vector means;
    for (int pass = 0; pass < 2; ++pass) {
      means.assign(v.rows, 0.0);
      for (Index k = 0; k < v.cols; ++k)
        kernels().doubles.add_weighted({v.column(k), 0}, 1, own.column(k), v.rows, means.data());
      for (Index i = 0; i < v.rows; ++i) means[i] *= inverse_totals_[top + i];
      for (Index k = 0; k < v.cols; ++k) axpy(-1, means.data(), v.rows, v.column(k));
    }
    for (Index k = 0; k < v.cols; ++k) scale_rows(v.columns(k, 1), own.column(k));
  }

  void add_product(double scale, PredictorColumn z, Block v) const override {
    Vector shared(v.rows, 0.0);
    z.x.add_column(z.j, z.origin, scale, c_.column(z.predictor), shared.data());
    std::ranges::transform(shared, inverse_totals_, shared.begin(), std::multiplies());
    for (Index l = 0; l < v.cols; ++l) {
      if (l != z.predictor)
        kernels().doubles.add_weighted({shared.data(), 0}, -1, c_.column(l), v.rows, v.column(l));
    }
    z.x.add_column(z.j, z.origin, scale, diagonal_.column(z.predictor), v.column(z.predictor));
  }

  ConstBlock diagonal() const override { return diagonal_; }

  Weights entries(Index k, Index l) const override {
    checkpoint();
    if (k == l) return {Vector(diagonal_.column(k), diagonal_.column(k) + c_.rows)};
    Vector values(c_.rows);
    for (Index i = 0; i < c_.rows; ++i) values[i] = c_(i, k) * inverse_totals_[i] * c_(i, l);
    return {std::move(values)};
  }

  ConstBlock diagonal_part() const override { return c_; }

  ConstBlock inverse_others() const override {
    return inverse_others_.get([&] {
      constexpr double kTiny = 1e-300;  // for rows without weight, where all is zero
      auto all = std::make_unique<Array>(c_.rows, c_.cols);
      for_panels([&](Index top, Index height) {
        for (Index k = 0; k < c_.cols; ++k) {
          for (Index i = top; i < top + height; ++i)
            (*all)(i, k) = c_(i, k) * inverse_totals_[i] / (diagonal_(i, k) + kTiny);
        }
      });
      return all;
    });
  }

 private:
  void for_panels(const std::function<void(Index, Index)>& task) const {
    parallel_ranges(c_.rows, kPanelRows, 4 * real(c_.rows * c_.cols) * cost::kStreamed, task);
  }

  Array c_;
  Array diagonal_;
  Vector inverse_totals_;
  Lazy<Array> inverse_others_;
};

}  // namespace

void Curvature::add_product(double scale, PredictorColumn z, Block v) const {
  const Array product(v.rows, v.cols, 0.0);
  z.add_to(scale, product);
  apply(product);
  add_scaled(1, product, v);
}

void RowCurvature::apply(Block v) const {
  parallel_ranges(
      v.rows, kPanelRows, real(v.rows * v.cols) * cost::kStreamed,
      [&](Index top, Index height) { apply_to_rows(top, v.part(top, 0, height, v.cols)); });
}

double RowCurvature::loss_change(ConstBlock start, ConstBlock u) const {
  const ConstBlock c = diagonal_part();
  constexpr double kTiny = 1e-300;  // for rows without weight, where all is zero
  double change = 0;
  for (Index k = 0; k < u.cols; ++k) {
    for (Index i = 0; i < u.rows; ++i)
      change += (u(i, k) - start(i, k)) * (u(i, k) + start(i, k)) / (c(i, k) + kTiny);
  }
  return change / 2;
}

std::unique_ptr<Curvature> diagonal_curvature(ConstBlock diagonal) {
  return std::make_unique<DiagonalCurvature>(diagonal);
}

std::unique_ptr<Curvature> softmax_curvature(Array c) {
  return std::make_unique<SoftmaxCurvature>(std::move(c));
}

}  // namespace regfast
