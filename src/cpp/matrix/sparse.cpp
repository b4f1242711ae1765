// Compressed sparse columns.
//
// Most columns keep the origin zero, and so stay sparse. One whose mean dwarfs its spread is nearly
// full; it gets an origin of its own, and is read row by row like a dense one.
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/cost.hpp"
#include "core/run.hpp"
#include "matrix/matrix.hpp"
#include "matrix/row_copy.hpp"

namespace regfast {
namespace {

// Columns shorter than this on average cost more to start on than to read.
constexpr Index kShortColumn = 16;

template <class T>
class SparseMatrix final : public Matrix {
 public:
  SparseMatrix(const T* values, const std::int32_t* indices, const std::int64_t* starts, Index rows,
               Index cols)
      : Matrix(rows, cols), values_(values), indices_(indices), starts_(starts) {}

  bool is_dense() const override { return false; }
  double precision() const override { return std::numeric_limits<T>::epsilon(); }
  bool has_contiguous_columns() const override { return true; }
  double column_cost(Index j) const override {
    return cost::kColumn + real(starts_[j + 1] - starts_[j]) * cost::kSparse;
  }
  double pass_cost() const override {
    return real(cols()) * cost::kColumn + real(starts_[cols()]) * cost::kSparse;
  }
  double gram_cost() const override {
    return 8 * pass_cost() + square(real(starts_[cols()])) / real(rows()) * cost::kSparse;
  }

  Summary summarise(const Weights& weights) const override {
    const Vector& w = weights.values;
    const Index heaviest = std::ranges::max_element(w) - w.begin();
    Summary s{Vector(cols(), 0.0), Vector(cols()), Vector(cols())};
    const auto measure = [&](Index j) {
      CompensatedSum sum;
      CompensatedSum squares;
      for_entries(j, s.origin[j], [&](Index i, double x) {
        sum += w[i] * x;
        squares += w[i] * x * x;
      });
      s.shift[j] = sum.value;
      s.variance[j] = squares.value - square(sum.value);
    };
    for_columns(cols(), pass_cost(), [&](Index j) {
      measure(j);
      if (s.is_centred(j)) return;
      s.origin[j] = at(heaviest, j);  // exact, should the column be constant
      measure(j);
      const bool centred = s.is_centred(j);
      s.recentre(j);
      if (!centred) measure(j);
    });
    return s;
  }

  double at(Index i, Index j) const override { return stored(find(i, j), i, j); }

  void list(Index j, double origin, std::vector<Entry>& out) const override {
    out.resize(origin == 0 ? starts_[j + 1] - starts_[j] : rows());
    Entry* next = out.data();
    for_entries(j, origin, [&](Index i, double x) { *next++ = {i, x}; });
  }

  void expect(Index j) const override {
    const Index size = std::min<Index>(starts_[j + 1] - starts_[j], 96);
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

  void dots(IndexSpan columns, const double* origin, const double* v, double* out) const override {
    for_columns(std::ssize(columns), cost_of(columns), [&](Index k) {
      if (k + 2 < std::ssize(columns)) expect(columns[k + 2]);
      out[k] = dot(columns[k], origin[columns[k]], v);
    });
  }

  void all_dots(const double* origin, const double* v, double* out) const override {
    if (const RowCopy<T>* copy =
            starts_[cols()] < kShortColumn * cols() ? by_rows(origin) : nullptr) {
      std::fill_n(out, cols(), 0.0);
      copy->add_dots(v, out);
    } else {
      for_columns(cols(), pass_cost(), [&](Index j) { out[j] = dot(j, origin[j], v); });
    }
  }

  void square_dots(IndexSpan columns, const double* origin, const double* v,
                   double* out) const override {
    for_columns(std::ssize(columns), cost_of(columns), [&](Index k) {
      double sum = 0;
      for_entries(columns[k], origin[columns[k]], [&](Index i, double x) { sum += v[i] * x * x; });
      out[k] = sum;
    });
  }

  // Hoelder's inequality, |x_j'v| <= |x_j|_1 |v|_max, clears the many columns with few entries.
  std::optional<Uncertainty> estimate_dots(const double* origin, const double* v,
                                           double* out) const override {
    const Vector& sizes = sizes_.get([&] {
      auto sums = std::make_unique<Vector>(whole_lines(cols()), 0.0);
      for_columns(cols(), pass_cost(), [&](Index j) {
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
    return Uncertainty{sizes.data(), largest * (1 + 1e-6)};
  }

  void add(IndexSpan columns, const double* origin, const double* coefs, double* v) const override {
    // Long work is dealt out to a few sums, which threads can take.
    const double work = cost_of(columns);
    const Index parts = work > 2 * cost::kShared + 8 * real(rows()) ? 4 : 1;
    const Array others(rows(), parts - 1, 0.0);
    parallel_for(parts, work, [&](Index part) {
      double* sum = part == 0 ? v : others.column(part - 1);
      for (Index k = part; k < std::ssize(columns); k += parts) {
        if (k + parts < std::ssize(columns)) expect(columns[k + parts]);
        add_column(columns[k], origin[columns[k]], coefs[k], sum);
        checkpoint_at(columns[k]);
      }
    });
    for (Index part = 0; part < others.cols; ++part) {
      std::transform(v, v + rows(), others.column(part), v, std::plus());
    }
  }

  void add_all(const double* origin, const double* coefs, double* v) const override {
    if (const RowCopy<T>* copy = by_rows(origin)) {
      copy->add(coefs, v);
    } else {
      add(all_indices(cols()), origin, coefs, v);
    }
  }

  void project(IndexSpan chosen, IndexSpan columns, const double* origin, ConstBlock b,
               Block out) const override {
    for (Index r = 0; r < out.cols; ++r) std::fill_n(out.column(r), out.rows, 0.0);
    Vector coefs(b.cols);
    for (Index k = 0; k < b.rows; ++k) {
      const Index j = columns[k];
      checkpoint_at(j);
      bool is_gathered = false;
      for_chosen(j, origin[j], chosen.first(out.cols), [&](Index r, double x) {
        for (Index c = 0; !is_gathered && c < b.cols; ++c) coefs[c] = b(k, c);
        is_gathered = true;
        for (Index c = 0; c < b.cols; ++c) out(c, r) += x * coefs[c];
      });
    }
  }

  void correlate(const double* origin, ConstBlock v, Block out) const override {
    parallel_for(v.cols, pass_cost() * real(v.cols),
                 [&](Index c) { all_dots(origin, v.column(c), out.column(c)); });
  }

  void add_weighted(Index j, double origin, double scale, const Weights& weights,
                    double* v) const override {
    const double* w = weights.values.data();
    if (weights.uniform) {
      add_column(j, origin, scale * w[0], v);
    } else {
      for_entries(j, origin, [=](Index i, double x) { v[i] += scale * w[i] * x; });
    }
  }

  // Multiplies only the pairs of entries that meet in a row.
  void cross(IndexSpan columns, const double* origin, const Weights& weights, CrossMemo& memo,
             Block out) const override {
    sort_by_row(columns, origin, weights, memo);
    const IndexSpan added = columns.last(out.cols);
    const double work = cost_of(added) * (4 + cost_of(columns) / cost::kSparse / real(rows()));
    parallel_for(out.cols, work, [&](Index c) {
      std::vector<Entry> entries;
      list(added[c], origin[added[c]], entries);
      std::erase_if(entries, [&](Entry x) { return weights.values[x.row] == 0; });
      memo.multiply(entries, out.rows - out.cols + c, out.columns(c, 1));
    });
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
    auto copy = std::make_unique<RowCopy<T>>(values_, indices_, starts_, rows(), cols());
    auto view = std::make_unique<SparseMatrix>(copy->values(), copy->columns(), copy->starts(),
                                               cols(), rows());
    view->storage_ = std::move(copy);
    return view;
  }

 private:
  // Whole passes go by rows if there are more columns, and all keep the origin zero.
  const RowCopy<T>* by_rows(const double* origin) const {
    const bool fits = cols() > rows() && cols() <= std::numeric_limits<std::int32_t>::max();
    if (!fits || std::count(origin, origin + cols(), 0.0) < cols()) return nullptr;
    return &row_copy_.get(
        [&] { return std::make_unique<RowCopy<T>>(values_, indices_, starts_, rows(), cols()); });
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

  void sort_by_row(IndexSpan columns, const double* origin, const Weights& weights,
                   CrossMemo& memo) const {
    if (memo.starts.empty()) {  // Each row gets room for all its entries.
      memo.starts.assign(rows() + 1, 0);
      for (Index j = 0; j < cols(); ++j) {
        for_entries(j, origin[j], [&](Index i, double /*x*/) { ++memo.starts[i + 1]; });
        checkpoint_at(j);
      }
      std::partial_sum(memo.starts.begin(), memo.starts.end(), memo.starts.begin());
      memo.positions.resize(memo.starts.back());
      memo.values.resize(memo.starts.back());
    }
    if (memo.columns == 0) memo.ends = memo.starts;
    for (; memo.columns < std::ssize(columns); ++memo.columns) {
      const Index j = columns[memo.columns];
      const auto position = static_cast<std::int32_t>(memo.columns);
      for_entries(j, origin[j], [&](Index i, double x) {
        if (weights.values[i] == 0) return;
        const Index k = memo.ends[i]++;
        memo.positions[k] = position;
        memo.values[k] = weights.values[i] * x;
      });
      checkpoint();
    }
  }

  template <class Task>
  static void for_columns(Index count, double work, Task task) {
    if (count == 0) return;
    const auto grain =
        static_cast<Index>(std::clamp(real(count) * cost::kShared / work, 1.0, 1024.0));
    parallel_ranges(count, grain, work, [&](Index first, Index size) {
      for (Index k = first; k < first + size; ++k) task(k);
    });
  }

  // Often enough for a loop over long columns, and seldom enough for one over short ones.
  void checkpoint_at(Index j) const {
    if (j % 256 == 0 || starts_[j + 1] - starts_[j] > 16 * kRun) checkpoint();
  }

  void add_column(Index j, double origin, double scale, double* v) const {
    for_entries(j, origin, [=](Index i, double x) { v[i] += scale * x; });
  }

  // The position of the first entry of column j in row i or below.
  Index find(Index i, Index j) const {
    return std::lower_bound(indices_ + starts_[j], indices_ + starts_[j + 1], i) - indices_;
  }
  double stored(Index k, Index i, Index j) const {
    return k < starts_[j + 1] && indices_[k] == i ? values_[k] : 0;
  }

  double cost_of(IndexSpan columns) const {
    double total = 0;
    for (const Index j : columns) total += column_cost(j);
    return total;
  }

  const T* values_;
  const std::int32_t* indices_;
  const std::int64_t* starts_;

  std::unique_ptr<RowCopy<T>> storage_;  // of those arrays, unless they are the caller's
  Lazy<RowCopy<T>> row_copy_;
  Lazy<Vector> sizes_;  // |x_j|_1
};

}  // namespace

template <class T>
std::unique_ptr<Matrix> sparse_matrix(const T* values, const std::int32_t* indices,
                                      const std::int64_t* starts, Index rows, Index cols) {
  return std::make_unique<SparseMatrix<T>>(values, indices, starts, rows, cols);
}

template std::unique_ptr<Matrix> sparse_matrix(const float*, const std::int32_t*,
                                               const std::int64_t*, Index, Index);
template std::unique_ptr<Matrix> sparse_matrix(const double*, const std::int32_t*,
                                               const std::int64_t*, Index, Index);

}  // namespace regfast
