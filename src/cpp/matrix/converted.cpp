#include "matrix/converted.hpp"

#include "core/run.hpp"

namespace regfast {
namespace {

// The rows and columns of a tile that stays in the cache, whichever way the matrix lies.
constexpr Index kTile = 128;

class ConvertedMatrix final : public Matrix {
 public:
  ConvertedMatrix(Converter converter, const std::byte* data, Index rows, Index cols,
                  Index row_stride, Index col_stride)
      : Matrix(rows, cols, {rows * cols, kEpsilon, true}),
        converter_(converter),
        data_(data),
        row_stride_(row_stride),
        col_stride_(col_stride) {}

  Index column_entries(Index /*j*/) const override { return rows(); }

  double at(Index i, Index j) const override {
    double value = 0;
    read({&i, 1}, j, &value);
    return value;
  }

  void list(Index j, double origin, std::vector<Entry>& out) const override {
    out.resize(rows());
    for (Index i = 0; i < rows(); ++i) out[i] = {i, at(i, j) - origin};
  }

  void pack(IndexSpan chosen, const double* scales, Index first, const double* origin,
            Block out) const override {
    for (Index c = 0; c < out.cols; ++c) {
      double* column = out.column(c);
      read(chosen.first(out.rows), first + c, column);
      for (Index i = 0; i < out.rows; ++i) column[i] = (column[i] - origin[first + c]) * scales[i];
      std::fill(column + out.rows, column + whole_lines(out.rows), 0.0);
    }
  }

  double dot(Index j, double origin, const double* v) const override {
    return whole().dot(j, origin, v);
  }
  PowerSums power_sums(Index j, double origin, const double* v) const override {
    return whole().power_sums(j, origin, v);
  }
  void add_column(Index j, double origin, double scale, const double* weights,
                  double* v) const override {
    whole().add_column(j, origin, scale, weights, v);
  }
  Summary summarise(const Weights& weights) const override { return whole().summarise(weights); }
  void dots(IndexSpan columns, const double* origin, const double* v, double* out) const override {
    whole().dots(columns, origin, v, out);
  }
  void all_dots(const double* origin, const double* v, double* out) const override {
    whole().all_dots(origin, v, out);
  }
  std::optional<Uncertainty> estimate_dots(const double* origin, const double* v,
                                           double* out) const override {
    return whole().estimate_dots(origin, v, out);
  }
  void add(IndexSpan columns, const double* origin, const double* coefs, double* v) const override {
    whole().add(columns, origin, coefs, v);
  }
  void cross(IndexSpan columns, const double* origin, const Weights& weights, CrossMemo& memo,
             Block out) const override {
    whole().cross(columns, origin, weights, memo, out);
  }
  std::unique_ptr<RowPass> row_pass(Indices chosen, Vector origin) const override {
    return whole().row_pass(std::move(chosen), std::move(origin));
  }
  std::unique_ptr<Matrix> transposed() const override { return whole().transposed(); }

 private:
  struct Copy {
    Array values;
    std::unique_ptr<Matrix> view = dense_matrix(values);
  };

  void read(IndexSpan chosen, Index j, double* out) const {
    converter_(data_ + j * col_stride_, row_stride_, chosen, out);
  }

  const Matrix& whole() const {
    const auto make = [&] {
      auto copy = std::make_unique<Copy>(Copy{Array(rows(), cols())});
      const Indices all = all_indices(rows());
      parallel_ranges(cols(), kTile, 4 * pass_cost(), [&](Index first, Index count) {
        for (Index top = 0; top < rows(); top += kTile) {
          const IndexSpan some = IndexSpan(all).subspan(top, std::min(kTile, rows() - top));
          for (Index j = first; j < first + count; ++j) read(some, j, &copy->values(top, j));
          checkpoint();
        }
      });
      return copy;
    };
    return *whole_.get(make).view;
  }

  Converter converter_;
  const std::byte* data_;
  Index row_stride_;
  Index col_stride_;
  Lazy<Copy> whole_;
};

}  // namespace

std::unique_ptr<Matrix> converted_matrix(Converter converter, const std::byte* data, Index rows,
                                         Index cols, Index row_stride, Index col_stride) {
  return std::make_unique<ConvertedMatrix>(converter, data, rows, cols, row_stride, col_stride);
}

}  // namespace regfast
