// Dense storage with any strides.
//
// Whole passes read the matrix in its own order. Work on chosen columns needs them contiguous, so
// where they are not, each is copied when first used: a sparse fit copies little of X.
#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <mutex>

#include "core/cost.hpp"
#include "core/run.hpp"
#include "linalg/kernels.hpp"
#include "linalg/products.hpp"
#include "matrix/matrix.hpp"
#include "matrix/sketch.hpp"

namespace regfast {
namespace {

// Columns in one call of a kernel, and in one task of a pass along the rows.
constexpr Index kBatch = 64;
constexpr Index kRowPiece = 1024;
// Entries in one task of a product along the rows.
constexpr Index kTaskEntries = 1 << 16;
// Rows in one task of a pass over a tall matrix.
constexpr Index kTallPiece = 4096;
// With fewer columns than this, a whole pass is as cheap as reading a sketch and the columns that
// it cannot clear.
constexpr Index kLeastSketched = 256;

template <class T>
class DenseMatrix final : public Matrix {
 public:
  DenseMatrix(const T* data, Index rows, Index cols, Index row_stride, Index col_stride)
      : Matrix(rows, cols, {rows * cols, std::numeric_limits<T>::epsilon(), true}),
        data_(data),
        row_stride_(rows == 1 ? 1 : row_stride),
        col_stride_(col_stride),
        copies_(row_stride_ == 1 ? 0 : cols) {}

  Index column_entries(Index /*j*/) const override { return rows(); }
  bool has_contiguous_columns() const override { return row_stride_ == 1; }

  Summary summarise(const Weights& weights) const override {
    const double* w = weights.values.data();
    const Index heaviest = std::ranges::max_element(weights.values) - weights.values.begin();
    Summary s{Vector(cols()), Vector(cols()), Vector(cols())};
    const auto measure = [&](Index first, Index count) {
      sums(first, count, s.origin.data(), w, {0, rows()}, &s.shift[first], &s.variance[first]);
      for (Index j = first; j < first + count; ++j) s.variance[j] -= square(s.shift[j]);
    };
    for_pieces([&](Index first, Index count) {
      for (Index j = first; j < first + count; ++j) s.origin[j] = at(heaviest, j);
      measure(first, count);
      for (Index j = first; j < first + count; ++j) {
        const bool centred = s.is_centred(j);
        s.recentre(j);
        if (!centred) measure(j, 1);
      }
    });
    return s;
  }

  double at(Index i, Index j) const override { return data_[i * row_stride_ + j * col_stride_]; }

  void list(Index j, double origin, std::vector<Entry>& out) const override {
    out.resize(rows());
    for (Index i = 0; i < rows(); ++i) out[i] = {i, at(i, j) - origin};
  }

  double dot(Index j, double origin, const double* v) const override {
    const Shifted<T> x{contiguous(j), origin};
    double sum = 0;
    kernel().column_sums(&x, 1, v, rows(), &sum, nullptr);
    return sum;
  }

  PowerSums power_sums(Index j, double origin, const double* v) const override {
    const Shifted<T> x{contiguous(j), origin};
    PowerSums result{};
    kernel().column_sums(&x, 1, v, rows(), &result.linear, &result.squares);
    return result;
  }

  void add_column(Index j, double origin, double scale, const double* weights,
                  double* v) const override {
    const Shifted<T> x{contiguous(j), origin};
    if (weights == nullptr) {
      kernel().add(&x, &scale, 1, rows(), v);
    } else {
      kernel().add_weighted(x, scale, weights, rows(), v);
    }
  }

  void dots(IndexSpan columns, const double* origin, const double* v, double* out) const override {
    parallel_ranges(std::ssize(columns), kBatch, columns_cost(columns),
                    [&](Index first, Index count) {
                      const auto x = batch(columns.subspan(first, count), origin, 0);
                      kernel().column_sums(x.data(), count, v, rows(), out + first, nullptr);
                    });
  }

  void all_dots(const double* origin, const double* v, double* out) const override {
    if (cols() < 4 * kBatch && rows() * cols() > cost::kCachedEntries &&
        rows() > 4 * kTallPiece) {  // Too few columns for the threads: split the rows.
      const Array parts(cols(), ceil_div(rows(), kTallPiece));
      parallel_ranges(rows(), kTallPiece, pass_cost(), [&](Index top, Index height) {
        const Index grain = row_stride_ == 1 ? kBatch : cols();
        for (Index j = 0; j < cols(); j += grain) {
          sums(j, std::min(grain, cols() - j), origin, v, {top, height},
               &parts(j, top / kTallPiece), nullptr);
        }
      });
      std::fill_n(out, cols(), 0.0);
      for (Index part = 0; part < parts.cols; ++part) axpy(1, parts.column(part), cols(), out);
      return;
    }
    for_pieces([&](Index first, Index count) {
      sums(first, count, origin, v, {0, rows()}, out + first, nullptr);
    });
  }

  void all_power_sums(IndexSpan columns, const double* origin, const double* v,
                      PowerSums* out) const override {
    if (std::ssize(columns) == cols()) {
      Vector linear(cols());
      Vector squares(cols());
      for_pieces([&](Index first, Index count) {
        sums(first, count, origin, v, {0, rows()}, &linear[first], &squares[first]);
      });
      std::ranges::transform(columns, out,
                             [&](Index j) { return PowerSums{linear[j], squares[j]}; });
      return;
    }
    parallel_ranges(std::ssize(columns), kBatch, columns_cost(columns),
                    [&](Index first, Index count) {
                      std::array<double, kBatch> linear;
                      std::array<double, kBatch> squares;
                      kernel().column_sums(batch(columns.subspan(first, count), origin, 0).data(),
                                           count, v, rows(), linear.data(), squares.data());
                      for (Index c = 0; c < count; ++c) out[first + c] = {linear[c], squares[c]};
                    });
  }

  std::optional<Uncertainty> estimate_dots(const double* origin, const double* v,
                                           double* out) const override {
    // A sketch of bytes would be no smaller than they are.
    if (sizeof(T) == 1 || cols() < std::max(rows(), kLeastSketched)) return std::nullopt;
    return sketch_.get([&] { return std::make_unique<Sketch>(*this); })
        .estimate_dots(origin, v, out);
  }

  void add(IndexSpan columns, const double* origin, const double* coefs, double* v) const override {
    parallel_ranges(rows(), kTallPiece, columns_cost(columns), [&](Index top, Index height) {
      for (Index first = 0; first < std::ssize(columns); first += kBatch) {
        const Index count = std::min(kBatch, std::ssize(columns) - first);
        const auto x = batch(columns.subspan(first, count), origin, top);
        kernel().add(x.data(), coefs + first, count, height, v + top);
      }
    });
  }

  void add_all(const double* origin, const double* coefs, double* v) const override {
    if (passes_by_columns()) {
      Matrix::add_all(origin, coefs, v);
      return;
    }
    parallel_ranges(
        rows(), ceil_div(kTaskEntries, cols()), pass_cost(), [&](Index top, Index height) {
          kernel().row_dots({data_ + top * row_stride_, row_stride_, col_stride_, origin}, cols(),
                            coefs, height, v + top);
        });
  }

  void pack(IndexSpan chosen, const double* scales, Index first, const double* origin,
            Block out) const override {
    pack_from(from_column(first, origin), chosen.data(), scales, out);
  }

  void pack_singles(IndexSpan chosen, const double* origin, const double* scales,
                    SinglePanel out) const override {
    if (col_stride_ == 1) {
      kernel().pack_singles(from_column(0, origin), chosen.data(), scales, cols(), out);
    } else {
      Matrix::pack_singles(chosen, origin, scales, out);
    }
  }

  std::unique_ptr<Matrix> transposed() const override {
    return dense_matrix(data_, cols(), rows(), col_stride_, row_stride_);
  }

 private:
  void pack_each(IndexSpan columns, const double* origin, Index top, IndexSpan counting,
                 const double* scales, Block out) const override {
    for (Index c = 0; c < out.cols; ++c) {
      const Index j = columns[c];
      if (c + 1 < out.cols)
        prefetch(contiguous(columns[c + 1]) + top, out.rows * Index{sizeof(T)} / 64);
      pack_from({contiguous(j) + top, 1, 0, origin + j}, counting.data(), scales,
                out.columns(c, 1));
    }
  }

  static const DataKernels<T>& kernel() { return kernels().on<T>(); }

  static void pack_from(Strided<T> x, const Index* chosen, const double* scales, Block out) {
    kernel().pack(x, chosen, scales, out);
    for (Index c = 0; c < out.cols; ++c) {
      std::fill(out.column(c) + out.rows, out.column(c) + whole_lines(out.rows), 0.0);
    }
  }

  Strided<T> from_column(Index j, const double* origin) const {
    return {data_ + j * col_stride_, row_stride_, col_stride_, origin + j};
  }

  // Short rows are slow to read, so a small matrix of them has its columns copied.
  bool passes_by_columns() const {
    return row_stride_ == 1 ||
           (cols() < rows() && cols() < 2 * kBatch && rows() * cols() <= cost::kCachedEntries);
  }

  // Covers the columns with pieces that `sums` can read efficiently.
  void for_pieces(const std::function<void(Index, Index)>& task) const {
    const Index along_rows = whole_lines(std::clamp(cols() / 4, kBatch, kRowPiece));
    parallel_ranges(cols(), passes_by_columns() ? kBatch : along_rows, pass_cost(), task);
  }

  struct Rows {
    Index top;
    Index height;
  };

  void sums(Index first, Index count, const double* origin, const double* v, Rows some,
            double* linear, double* squares) const {
    if (!passes_by_columns()) {
      Strided<T> x = from_column(first, origin);
      x.data += some.top * row_stride_;
      kernel().row_sums(x, count, v + some.top, some.height, linear, squares);
      return;
    }
    std::array<Shifted<T>, kBatch> x;
    for (Index c = 0; c < count; ++c) x[c] = {contiguous(first + c) + some.top, origin[first + c]};
    kernel().column_sums(x.data(), count, v + some.top, some.height, linear, squares);
  }

  std::array<Shifted<T>, kBatch> batch(IndexSpan columns, const double* origin, Index top) const {
    std::array<Shifted<T>, kBatch> x;
    std::ranges::transform(columns, x.begin(),
                           [&](Index j) { return Shifted<T>{contiguous(j) + top, origin[j]}; });
    return x;
  }

  const T* contiguous(Index j) const {
    if (row_stride_ == 1) return data_ + j * col_stride_;
    const T* known = copies_[j].load(std::memory_order_acquire);
    return known != nullptr ? known : copy_column(j);
  }

  const T* copy_column(Index j) const {
    Buffer<T> values(rows());
    for (Index i = 0; i < rows(); ++i) values[i] = data_[i * row_stride_ + j * col_stride_];
    const std::scoped_lock lock(copy_mutex_);
    if (copies_[j] == nullptr) copies_[j] = copied_.emplace_back(std::move(values)).data();
    return copies_[j];
  }

  const T* data_;
  Index row_stride_;
  Index col_stride_;

  mutable std::mutex copy_mutex_;
  mutable std::vector<std::atomic<const T*>> copies_;
  mutable std::vector<Buffer<T>> copied_;
  Lazy<Sketch> sketch_;
};

}  // namespace

template <class T>
std::unique_ptr<Matrix> dense_matrix(const T* data, Index rows, Index cols, Index row_stride,
                                     Index col_stride) {
  return std::make_unique<DenseMatrix<T>>(data, rows, cols, row_stride, col_stride);
}

template std::unique_ptr<Matrix> dense_matrix(const float*, Index, Index, Index, Index);
template std::unique_ptr<Matrix> dense_matrix(const double*, Index, Index, Index, Index);
template std::unique_ptr<Matrix> dense_matrix(const std::int8_t*, Index, Index, Index, Index);
template std::unique_ptr<Matrix> dense_matrix(const std::uint8_t*, Index, Index, Index, Index);

}  // namespace regfast
