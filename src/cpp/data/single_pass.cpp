#include "data/single_pass.hpp"

#include <algorithm>
#include <cmath>

namespace regfast {
namespace {

// A panel stays in the L2 cache, and has enough rows to repay a visit to the partial sums.
constexpr Index kPanelValues = 1 << 16;
constexpr Index kLeastPanelRows = 48;
constexpr Index kMostPanelRows = 256;

Index padded_length(const Matrix& x) { return ceil_div(x.cols(), kSingleStrip) * kSingleStrip; }

class SinglePass final : public RowPass {
 public:
  // The extra line in the stride keeps the rows out of each other's cache sets.
  SinglePass(const Matrix& x, Indices rows, Vector origin, Vector scales)
      : RowPass(x, std::move(rows), std::move(origin),
                whole_lines(
                    std::clamp(kPanelValues / padded_length(x), kLeastPanelRows, kMostPanelRows))),
        scales_(std::move(scales)),
        length_(padded_length(x)),
        stride_(length_ + 2 * kLine) {}

  void round(Block b) const override {
    for (Index c = 0; c < b.cols; ++c) {
      for (Index j = 0; j < b.rows; ++j)
        b(j, c) = static_cast<float>(b(j, c) / scales_[j]) * scales_[j];
    }
  }

  void run(ConstBlock b, const RowFunction& f, Block out) const override {
    const Index size = stride_ * b.cols;
    Buffer<float> singles(size, 0.0F);
    for (Index c = 0; c < b.cols; ++c) {
      for (Index j = 0; j < b.rows; ++j)
        singles[j + c * stride_] = static_cast<float>(b(j, c) / scales_[j]);
    }

    const Index runs = count_runs(b.cols);
    Buffer<float> partial(runs * size);
    for_runs(b.cols, [&](Index run) {
      float* sums = std::fill_n(&partial[run * size], size, 0.0F) - size;
      return [&, sums, values = padded_panel(), v = Array(panel_rows(), b.cols),
              v_singles = Buffer<float>(panel_rows() * b.cols)](Index k) mutable {
        const SinglePanel packed{values.data(), std::ssize(panel(k)), length_, stride_};
        x().pack_singles(panel(k), origin().data(), scales_.data(), packed);
        f(
            k, [&](Block product) { kernels().add_row_products(packed, singles.data(), product); },
            v.part(0, 0, packed.count, b.cols));
        for (Index c = 0; c < b.cols; ++c)
          std::copy_n(v.column(c), packed.count, &v_singles[c * packed.count]);
        kernels().add_column_products(packed, v_singles.data(), b.cols, sums);
      };
    });

    for (Index c = 0; c < b.cols; ++c) {
      double* total = std::fill_n(out.column(c), b.rows, 0.0) - b.rows;
      for (Index run = 0; run < runs; ++run) {
        for (Index j = 0; j < b.rows; ++j) total[j] += partial[run * size + c * stride_ + j];
      }
      for (Index j = 0; j < b.rows; ++j) total[j] /= scales_[j];
    }
  }

 private:
  Buffer<float> padded_panel() const {
    Buffer<float> values(panel_rows() * stride_);
    for (Index r = 0; r < panel_rows(); ++r)
      std::fill_n(&values[r * stride_ + x().cols()], length_ - x().cols(), 0.0F);
    return values;
  }

  Vector scales_;
  Index length_;  // of a row, with its padding
  Index stride_;
};

}  // namespace

// The scales are powers of two, so that scaling rounds nothing.
std::unique_ptr<RowPass> single_pass(const Matrix& x, Indices rows, Vector origin,
                                     const Vector& sizes) {
  const bool is_single = x.precision() > kEpsilon;
  const double least_size = is_single ? std::numeric_limits<float>::min() : 0;
  Vector scales(x.cols());
  for (Index j = 0; j < x.cols(); ++j) {
    if (is_single) origin[j] = static_cast<float>(origin[j]);
    scales[j] = sizes[j] > least_size ? std::exp2(-std::logb(sizes[j])) : 1;
  }
  return std::make_unique<SinglePass>(x, std::move(rows), std::move(origin), std::move(scales));
}

}  // namespace regfast
