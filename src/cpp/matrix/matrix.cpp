#include "matrix/matrix.hpp"

#include <algorithm>
#include <cmath>

#include "core/entry_error.hpp"
#include "core/run.hpp"

namespace regfast {
namespace {

// Partial sums of a long `add`. More serve more threads, but each is a vector to clear and merge.
constexpr Index kPartialSums = 4;
// The sparse Gram matrix sorts its entries by row, which costs about this many passes, and this
// many for the columns that join a list.
constexpr double kSortingPasses = 8;
constexpr double kInsertionPasses = 40;

}  // namespace

double Matrix::columns_cost(IndexSpan columns) const {
  if (columns.empty()) return 0;
  if (is_dense()) return real(std::ssize(columns)) * column_cost(0);
  double total = 0;
  for (const Index j : columns) total += column_cost(j);
  return total;
}

double Matrix::pass_cost() const {
  return is_dense() ? real(entries()) * cost::kStreamed
                    : real(cols_) * cost::kColumn + real(entries()) * cost::kSparse;
}

double Matrix::vector_cost() const {
  return 2 * real(entries()) * (is_dense() ? cost::kBlocked : cost::kCached) +
         real(rows_) * cost::kLoss;
}

double Matrix::gram_cost() const {
  if (is_dense()) return pass_cost() + real(rows_) * square(real(cols_)) / 2 * cost::kBlocked;
  return kSortingPasses * pass_cost() + square(real(entries())) / real(rows_) * cost::kSparse;
}

double Matrix::cross_cost(double old_reading, double new_reading, Index total, Index added) const {
  const double all = old_reading + new_reading;
  if (is_dense()) return all * real(added) * cost::kBlocked / cost::kCached;
  const double row_length = all / cost::kSparse / real(rows_);
  return new_reading * (kInsertionPasses + row_length) + 2 * real(added * total);
}

double Matrix::at(Index i, Index j) const {
  std::vector<Entry> column;
  list(j, 0, column);
  const auto entry = std::ranges::lower_bound(column, i, {}, &Entry::row);
  return entry != column.end() && entry->row == i ? entry->value : 0;
}

void Matrix::pack_columns(IndexSpan rows, const double* scales, IndexSpan columns,
                          const double* origin, Block out) const {
  for (Index first = 0, end = 1; first < out.cols; first = end++) {
    while (end < out.cols && columns[end] == columns[end - 1] + 1) ++end;
    pack(rows, scales, columns[first], origin, out.columns(first, end - first));
  }
}

Summary Matrix::summarise(const Weights& weights) const {
  const Vector& w = weights.values;
  const Index heaviest = std::ranges::max_element(w) - w.begin();
  Summary s{Vector(cols(), 0.0), Vector(cols()), Vector(cols())};
  const auto measure = [&](Index j) {
    const auto [sum, squares] = power_sums(j, s.origin[j], w.data());
    s.shift[j] = sum;
    s.variance[j] = squares - square(sum);
  };
  parallel_items(cols(), pass_cost(), [&](Index j) {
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

bool Matrix::is_zero(Index j, const Weights& weights) const {
  std::vector<Entry> column;
  list(j, 0, column);
  return std::ranges::all_of(column,
                             [&](Entry x) { return x.value == 0 || weights.values[x.row] == 0; });
}

void Matrix::require_in_range(const Summary& summary, const std::string& name) const {
  for (Index j = 0; j < cols_; ++j) {
    if (summary.mean_square(j) <= kLargestSquare) continue;
    std::vector<Entry> values;
    list(j, 0, values);
    const auto bad =
        std::ranges::find_if_not(values, [](Entry x) { return std::isfinite(x.value); });
    if (bad == values.end())
      throw EntryError(name, "has values too large to fit in", {}, j,
                       ": the limit is 1e140. Rescale it.");
    throw EntryError(name, std::isnan(bad->value) ? "contains NaN at" : "contains infinity at",
                     bad->row, j, ".");
  }
}

void Matrix::dots(IndexSpan columns, const double* origin, const double* v, double* out) const {
  parallel_items(std::ssize(columns), columns_cost(columns),
                 [&](Index k) { out[k] = dot(columns[k], origin[columns[k]], v); });
}

void Matrix::all_dots(const double* origin, const double* v, double* out) const {
  parallel_items(cols_, pass_cost(), [&](Index j) { out[j] = dot(j, origin[j], v); });
}

void Matrix::all_power_sums(IndexSpan columns, const double* origin, const double* v,
                            PowerSums* out) const {
  parallel_items(std::ssize(columns), columns_cost(columns),
                 [&](Index k) { out[k] = power_sums(columns[k], origin[columns[k]], v); });
}

void Matrix::add(IndexSpan columns, const double* origin, const double* coefs, double* v) const {
  const double work = columns_cost(columns);
  const Index parts = work > 2 * (cost::kShared + kPartialSums * real(rows_)) ? kPartialSums : 1;
  const Array others(rows_, parts - 1, 0.0);
  const Index period = items_per_task(std::ssize(columns), work);
  parallel_for(parts, work, [&](Index part) {
    double* sum = part == 0 ? v : others.column(part - 1);
    for (Index k = part, due = period; k < std::ssize(columns); k += parts) {
      if (k + parts < std::ssize(columns)) expect(columns[k + parts]);
      add_column(columns[k], origin[columns[k]], coefs[k], nullptr, sum);
      if (--due > 0) continue;
      checkpoint();
      due = period;
    }
  });
  for (Index part = 0; part < others.cols; ++part) {
    std::transform(v, v + rows_, others.column(part), v, std::plus());
  }
}

void Matrix::add_all(const double* origin, const double* coefs, double* v) const {
  add(all_indices(cols_), origin, coefs, v);
}

}  // namespace regfast
