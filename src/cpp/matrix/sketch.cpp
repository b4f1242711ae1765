#include "matrix/sketch.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/cost.hpp"
#include "core/run.hpp"
#include "linalg/kernels.hpp"

namespace regfast {
namespace {

constexpr Index kTaskColumns = 32 * kSketchWidth;
constexpr Index kPackedColumns = 4 * kSketchWidth;

}  // namespace

Sketch::Sketch(const Matrix& matrix)
    : rows_(matrix.rows()),
      cols_(matrix.cols()),
      depth_(ceil_div(rows_, 4)),
      words_(ceil_div(cols_, kSketchWidth) * kSketchWidth * depth_),
      low_(cols_),
      step_(whole_lines(cols_), 0.0) {
  std::fill(words_.end() - kSketchWidth * depth_, words_.end(), 0);
  const Indices rows = all_indices(rows_);
  const Vector ones(rows_, 1.0);
  const Vector origin(cols_, 0.0);
  parallel_ranges(cols_, kTaskColumns, 2 * matrix.pass_cost(), [&](Index first, Index count) {
    const Array panel(rows_, kPackedColumns);
    for (Index j = first; j < first + count; ++j) {
      if (j % kPackedColumns == 0) {
        matrix.pack(rows, ones.data(), j, origin.data(),
                    panel.columns(0, std::min(kPackedColumns, cols_ - j)));
      }
      double* column = panel.column(j % kPackedColumns);
      std::fill(column + rows_, column + whole_lines(rows_), column[0]);
      const Index lane = j % kSketchWidth;
      kernels().quantise(column, rows_, &low_[j], &step_[j], &words_[(j - lane) * depth_ + lane]);
    }
  });
}

Uncertainty Sketch::estimate_dots(const double* origin, const double* v, double* out) const {
  double sum = 0;
  double norm = 1e-300;
  for (Index i = 0; i < rows_; ++i) {
    sum += v[i];
    norm += std::abs(v[i]);
  }
  // Single precision holds v / |v|_1 whatever its units. The kernel leaves bytes in place.
  constexpr std::array<double, 4> kByteScale{1, 0x1p-8, 0x1p-16, 0x1p-24};
  Buffer<float> narrow(4 * depth_, 0.0F);
  for (Index i = 0; i < rows_; ++i) narrow[i] = static_cast<float>(v[i] / norm * kByteScale[i % 4]);

  const double work = real(std::ssize(words_)) * cost::kCached / 2;
  parallel_ranges(cols_, kTaskColumns, work, [&](Index first, Index count) {
    std::array<float, kTaskColumns> dots;
    kernels().sketch_dots(&words_[first * depth_], ceil_div(count, kSketchWidth), depth_,
                          narrow.data(), dots.data());
    for (Index j = first; j < first + count; ++j) {
      out[j] = step_[j] * norm * dots[j - first] + (low_[j] - origin[j]) * sum;
    }
  });
  const double summation_error = 255 * real(depth_ + 8) * 0x1p-24;
  return {step_.data(), (0.5 + summation_error) * norm};
}

}  // namespace regfast
