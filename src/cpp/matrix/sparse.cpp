// Compressed sparse columns.
//
// Most columns keep the origin zero, and so stay sparse. One whose mean dwarfs its spread is nearly
// full; it gets an origin of its own, and is read row by row like a dense one.
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/cost.hpp"
#include "core/run.hpp"
#include "linalg/products.hpp"
#include "matrix/compressed.hpp"
#include "matrix/matrix.hpp"
#include "matrix/sparse_rows.hpp"

namespace regfast {
namespace {

// Columns shorter than this on average cost more to start on than to read.
constexpr Index kShortColumn = 16;
// With fewer entries than this to a row or a column, as in hashed features, transposing a block of
// vectors costs more than reading X once for each.
constexpr Index kLeastReuse = 2;
// Entries to prefetch of a column. The processor follows a longer one by itself.
constexpr Index kPrefetched = 96;
// Widens a bound by more than the rounding of any column's norm.
constexpr double kNormRounding = 1e-6;

template <class T>
class SparseMatrix final : public Matrix {
 public:
  SparseMatrix(Compressed<T> x, std::optional<Compressed<T>> by_rows)
      : Matrix(x.rows, x.cols, {x.entries(), std::numeric_limits<T>::epsilon(), false}),
        values_(x.values),
        indices_(x.indices),
        starts_(x.starts),
        by_rows_(by_rows) {}
  explicit SparseMatrix(std::unique_ptr<TransposedCopy<T>> copy) : SparseMatrix(*copy, {}) {
    owned_ = std::move(copy);
  }

  Index column_entries(Index j) const override { return starts_[j + 1] - starts_[j]; }

  double columns_cost(IndexSpan columns) const override {
    Index total = 0;
    for (const Index j : columns) total += column_entries(j);
    return real(std::ssize(columns)) * cost::kColumn + real(total) * cost::kSparse;
  }

  double at(Index i, Index j) const override { return stored(find(i, j), i, j); }

  void list(Index j, double origin, std::vector<Entry>& out) const override {
    out.resize(origin == 0 ? column_entries(j) : rows());
    Entry* next = out.data();
    for_entries(j, origin, [&](Index i, double x) { *next++ = {i, x}; });
  }

  void expect(Index j) const override {
    const Index size = std::min<Index>(column_entries(j), kPrefetched);
    prefetch(values_ + starts_[j], ceil_div(size * Index{sizeof(T)}, 64));
    prefetch(indices_ + starts_[j], ceil_div(size, 16));
  }

  double dot(Index j, double origin, const double* v) const override {
    CompensatedSum sum;
    if (origin != 0) {
      for_entries(j, origin, [&](Index i, double x) { sum += x * v[i]; });
      return sum.value;
    }
    Index k = starts_[j];
    for (; k + kRun < starts_[j + 1]; k += kRun)
      sum += gather_dot(values_ + k, indices_ + k, kRun, v);
    return sum.value + gather_dot(values_ + k, indices_ + k, starts_[j + 1] - k, v);
  }

  PowerSums power_sums(Index j, double origin, const double* v) const override {
    CompensatedSum sum;
    CompensatedSum squares;
    for_entries(j, origin, [&](Index i, double x) {
      sum += v[i] * x;
      squares += v[i] * x * x;
    });
    return {sum.value, squares.value};
  }

  void add_column(Index j, double origin, double scale, const double* weights,
                  double* v) const override {
    if (weights == nullptr) {
      for_entries(j, origin, [=](Index i, double x) { v[i] += scale * x; });
    } else {
      for_entries(j, origin, [=](Index i, double x) { v[i] += scale * weights[i] * x; });
    }
  }

  // A virtual call costs as much as a short column.
  void dots(IndexSpan columns, const double* origin, const double* v, double* out) const override {
    parallel_items(std::ssize(columns), columns_cost(columns), [&](Index k) {
      if (k + 2 < std::ssize(columns)) expect(columns[k + 2]);
      out[k] = dot(columns[k], origin[columns[k]], v);
    });
  }

  void all_dots(const double* origin, const double* v, double* out) const override {
    if (entries() >= kShortColumn * cols() || !passes_by_rows(origin)) {
      Matrix::all_dots(origin, v, out);
      return;
    }
    const Compressed<T>& copy = row_copy();
    std::fill_n(out, cols(), 0.0);
    for (Index i = 0; i < rows(); ++i) {
      if (i % kRun == 0) checkpoint();
      const SparseColumn<T> row = copy.column(i);
      const double scale = v[i];
      for (Index k = 0; k < row.size; ++k) out[row.indices[k]] += scale * row.values[k];
    }
  }

  void all_power_sums(IndexSpan columns, const double* origin, const double* v,
                      PowerSums* out) const override {
    parallel_items(std::ssize(columns), columns_cost(columns), [&](Index k) {
      PowerSums sums{};
      for_entries(columns[k], origin[columns[k]], [&](Index i, double x) {
        sums.linear += v[i] * x;
        sums.squares += v[i] * x * x;
      });
      out[k] = sums;
    });
  }

  // Hoelder's inequality, |x_j'v| <= |x_j|_1 |v|_max, clears the many columns with few entries.
  std::optional<Uncertainty> estimate_dots(const double* origin, const double* v,
                                           double* out) const override {
    const Vector& norms = norms_.get([&] {
      auto sums = std::make_unique<Vector>(whole_lines(cols()), 0.0);
      parallel_items(cols(), pass_cost(), [&](Index j) {
        for_entries(j, 0, [&](Index /*i*/, double x) { (*sums)[j] += std::abs(x); });
      });
      return sums;
    });
    double sum = 0;
    double largest = 0;
    for (Index i = 0; i < rows(); ++i) {
      sum += v[i];
      largest = std::max(largest, std::abs(v[i]));
    }
    for (Index j = 0; j < cols(); ++j) out[j] = -origin[j] * sum;
    return Uncertainty{norms.data(), largest * (1 + kNormRounding)};
  }

  void add_all(const double* origin, const double* coefs, double* v) const override {
    if (!passes_by_rows(origin)) {
      Matrix::add_all(origin, coefs, v);
      return;
    }
    const Compressed<T>& copy = row_copy();
    parallel_items(rows(), real(entries()) * cost::kSparse, [&](Index i) {
      const SparseColumn<T> row = copy.column(i);
      v[i] += gather_dot(row.values, row.indices, row.size, coefs);
    });
  }

  void add_product(const double* origin, ConstBlock b, Block out) const override {
    if (!repays_interleaving(b.cols) || !has_narrow_indices()) {
      Matrix::add_product(origin, b, out);
      return;
    }
    row_copy().add_transposed_product(b, origin, out);
    for_shifted(origin, b.cols, [&](Index j, Index c) {
      add_column(j, origin[j], b(j, c), nullptr, out.column(c));
    });
  }

  void correlate(const double* origin, ConstBlock v, Block out) const override {
    if (!repays_interleaving(v.cols)) {
      Matrix::correlate(origin, v, out);
      return;
    }
    fill(out, 0);
    Compressed<T>{values_, indices_, starts_, rows(), cols()}.add_transposed_product(v, nullptr,
                                                                                     out);
    for_shifted(origin, v.cols,
                [&](Index j, Index c) { out(j, c) = dot(j, origin[j], v.column(c)); });
  }

  std::unique_ptr<RowPass> row_pass(Indices chosen, Vector origin) const override {
    if (!has_narrow_indices()) return Matrix::row_pass(std::move(chosen), std::move(origin));
    return sparse_pass(*this, read_rows(), {}, std::move(chosen), std::move(origin));
  }

  void cross(IndexSpan columns, const double* origin, const Weights& weights, CrossMemo& memo,
             Block out) const override {
    if (out.cols < cols() || !sums_gram_by_rows(*this) || !std::ranges::is_sorted(columns)) {
      Matrix::cross(columns, origin, weights, memo, out);
      return;
    }
    outer_products(read_rows(), rows(), entries(), weights.values.data(), out);
    Vector products(cols());
    for (const Index j : columns) {
      if (origin[j] == 0) continue;
      Vector v(rows(), 0.0);
      add_weighted(j, origin[j], 1, weights, v.data());
      dots(columns, origin, v.data(), products.data());
      for (const Index i : columns) out(std::min(i, j), std::max(i, j)) = products[i];
    }
  }

  double gram_cost() const override {
    return sums_gram_by_rows(*this)
               ? pass_cost() + square(real(entries())) / real(rows()) / 2 * cost::kSparse
               : Matrix::gram_cost();
  }

  void project(IndexSpan chosen, IndexSpan columns, const double* origin, ConstBlock b,
               Block out) const override {
    fill(out, 0);
    Vector coefs(b.cols);
    for (Index k = 0; k < b.rows; ++k) {
      const Index j = columns[k];
      if (k % kRun == 0) checkpoint();
      bool is_gathered = false;
      for_chosen(j, origin[j], chosen.first(out.cols), [&](Index r, double x) {
        for (Index c = 0; !is_gathered && c < b.cols; ++c) coefs[c] = b(k, c);
        is_gathered = true;
        for (Index c = 0; c < b.cols; ++c) out(c, r) += x * coefs[c];
      });
    }
  }

  void pack(IndexSpan chosen, const double* scales, Index first, const double* origin,
            Block out) const override {
    for (Index c = 0; c < out.cols; ++c) {
      std::fill_n(out.column(c), whole_lines(out.rows), 0.0);
      for_chosen(first + c, origin[first + c], chosen.first(out.rows),
                 [&](Index r, double x) { out(r, c) = x * scales[r]; });
    }
  }

  std::unique_ptr<Matrix> transposed() const override {
    return std::make_unique<SparseMatrix>(transposed_copy());
  }

 private:
  bool repays_interleaving(Index vectors) const {
    return vectors > 1 && entries() >= kLeastReuse * std::max(rows(), cols());
  }
  // Whether the columns can be numbered in a transposed copy.
  bool has_narrow_indices() const { return cols() <= std::numeric_limits<std::int32_t>::max(); }
  // A pass with one vector goes by rows if they are the longer, and all origins are zero.
  bool passes_by_rows(const double* origin) const {
    return cols() > rows() && has_narrow_indices() &&
           std::count(origin, origin + cols(), 0.0) == cols();
  }

  std::unique_ptr<TransposedCopy<T>> transposed_copy() const {
    return std::make_unique<TransposedCopy<T>>(
        rows(), cols(), [&](Index j, auto visit) { for_entries(j, 0, visit); });
  }
  const Compressed<T>& row_copy() const {
    return by_rows_ ? *by_rows_ : row_copy_.get([&] { return transposed_copy(); });
  }

  RowReader<T> read_rows() const {
    return [&copy = row_copy(), limits = std::vector<std::int64_t>()](IndexSpan chosen) mutable {
      limits.resize(2 * chosen.size());
      std::int64_t* ends = &limits[chosen.size()];
      for (Index r = 0; r < std::ssize(chosen); ++r) {
        limits[r] = copy.starts[chosen[r]];
        ends[r] = copy.starts[chosen[r] + 1];
      }
      return SparseStrip<T>{copy.values, copy.indices, limits.data(), ends, 0};
    };
  }

  // Calls visit(j, c) for each column with an origin of its own, in a task for each vector c.
  template <class Visit>
  void for_shifted(const double* origin, Index vectors, Visit visit) const {
    Indices shifted;
    for (Index j = 0; j < cols(); ++j) {
      if (origin[j] != 0) shifted.push_back(j);
    }
    parallel_for(vectors, columns_cost(shifted) * real(vectors), [&](Index c) {
      for (const Index j : shifted) visit(j, c);
    });
  }

  // Calls visit(i, x_ij - origin) wherever that may be non-zero.
  template <class Visit>
  void for_entries(Index j, double origin, Visit visit) const {
    Index k = starts_[j];
    const Index end = starts_[j + 1];
    if (origin == 0) {
      for (; k + 4 <= end; k += 4) {
        for (Index step = 0; step < 4; ++step) visit(indices_[k + step], values_[k + step]);
      }
      for (; k < end; ++k) visit(indices_[k], values_[k]);
    } else {
      for (Index i = 0; i < rows(); ++i) {
        visit(i, (k < end && indices_[k] == i ? values_[k++] : 0) - origin);
      }
    }
  }

  // Calls visit(r, x - origin) wherever the entry in row chosen[r] may be non-zero.
  template <class Visit>
  void for_chosen(Index j, double origin, IndexSpan chosen, Visit visit) const {
    Index k = find(chosen.front(), j);
    const Index end = starts_[j + 1];
    if (origin != 0) {
      for (Index r = 0; r < std::ssize(chosen); ++r) {
        while (k < end && indices_[k] < chosen[r]) ++k;
        visit(r, stored(k, chosen[r], j) - origin);
      }
      return;
    }
    for (auto row = chosen.begin(); k < end && indices_[k] <= chosen.back(); ++k) {
      row = std::lower_bound(row, chosen.end(), indices_[k]);
      if (*row == indices_[k]) visit(row - chosen.begin(), values_[k]);
    }
  }

  // The position of the first entry of column j in row i or below.
  Index find(Index i, Index j) const {
    return std::lower_bound(indices_ + starts_[j], indices_ + starts_[j + 1], i) - indices_;
  }
  double stored(Index k, Index i, Index j) const {
    return k < starts_[j + 1] && indices_[k] == i ? values_[k] : 0;
  }

  const T* values_;
  const std::int32_t* indices_;
  const std::int64_t* starts_;

  std::unique_ptr<TransposedCopy<T>> owned_;  // those arrays, unless they are the caller's
  std::optional<Compressed<T>> by_rows_;
  Lazy<TransposedCopy<T>> row_copy_;
  Lazy<Vector> norms_;  // |x_j|_1
};

}  // namespace

std::unique_ptr<Matrix> Matrix::transposed() const {
  std::vector<Entry> column;
  const auto for_entries = [&](Index j, auto visit) {
    list(j, 0, column);
    for (const auto [i, x] : column) visit(i, x);
  };
  return std::make_unique<SparseMatrix<double>>(
      std::make_unique<TransposedCopy<double>>(rows_, cols_, for_entries));
}

template <class T>
std::unique_ptr<Matrix> sparse_matrix(Compressed<T> x, std::optional<Compressed<T>> transposed) {
  return std::make_unique<SparseMatrix<T>>(x, transposed);
}

template std::unique_ptr<Matrix> sparse_matrix(Compressed<float>, std::optional<Compressed<float>>);
template std::unique_ptr<Matrix> sparse_matrix(Compressed<double>,
                                               std::optional<Compressed<double>>);

}  // namespace regfast
