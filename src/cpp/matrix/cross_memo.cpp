#include "matrix/cross_memo.hpp"

#include <algorithm>
#include <utility>

#include "core/run.hpp"
#include "linalg/kernels.hpp"
#include "matrix/matrix.hpp"

namespace regfast {
namespace {

// Brings the memo up to date with the list of columns.
void sort_by_row(const Matrix& x, IndexSpan columns, const double* origin, const Weights& weights,
                 CrossMemo& memo) {
  std::vector<Entry> entries;
  if (memo.starts.empty()) {  // Each row gets room for all its entries.
    memo.starts.assign(x.rows() + 1, 0);
    for (Index j = 0; j < x.cols(); ++j) {
      x.list(j, origin[j], entries);
      for (const Entry entry : entries) ++memo.starts[entry.row + 1];
      if (j % kRun == 0 || std::ssize(entries) > kRun) checkpoint();
    }
    std::partial_sum(memo.starts.begin(), memo.starts.end(), memo.starts.begin());
    memo.positions.resize(memo.starts.back());
    memo.values.resize(memo.starts.back());
  }
  if (memo.columns == 0) memo.ends = memo.starts;
  for (; memo.columns < std::ssize(columns); ++memo.columns) {
    const Index j = columns[memo.columns];
    x.list(j, origin[j], entries);
    for (const auto [i, value] : entries) {
      if (weights.values[i] == 0) continue;
      const Index k = memo.ends[i]++;
      memo.positions[k] = static_cast<std::int32_t>(memo.columns);
      memo.values[k] = weights.values[i] * value;
    }
    checkpoint();
  }
}

}  // namespace

// Of sparse columns, this multiplies only the pairs of entries that meet in a row.
void Matrix::cross(IndexSpan columns, const double* origin, const Weights& weights, CrossMemo& memo,
                   Block out) const {
  if (is_dense()) {
    cross_by_panels(columns, origin, weights, out);
    return;
  }
  sort_by_row(*this, columns, origin, weights, memo);
  const IndexSpan added = columns.last(out.cols);
  const double row_length = columns_cost(columns) / cost::kSparse / real(rows());
  parallel_for(out.cols, columns_cost(added) * (4 + row_length), [&](Index c) {
    std::vector<Entry> column;
    list(added[c], origin[added[c]], column);
    std::erase_if(column, [&](Entry x) { return weights.values[x.row] == 0; });
    memo.multiply(column, out.rows - out.cols + c, out.columns(c, 1));
  });
}

void CrossMemo::multiply(std::span<const Entry> entries, Index position, Block out) const {
  double* __restrict sums = out.data;
  std::fill_n(sums, out.rows, 0.0);
  constexpr Index kAhead = 4;
  std::vector<CompensatedSum> totals;
  for (Index e = 0; e < std::ssize(entries); ++e) {
    if (e + kAhead < std::ssize(entries)) {  // Rows are short and far apart.
      const Index next = starts[entries[e + kAhead].row];
      prefetch(&positions[next], 3);
      prefetch(&values[next], 6);
    }
    const auto [i, x] = entries[e];
    const std::int32_t* place = &positions[starts[i]];
    const double* value = &values[starts[i]];
    const std::int32_t* end = place + (ends[i] - starts[i]);
    for (; end - place > 4 && place[4] <= position; place += 4, value += 4) {
      for (Index k = 0; k < 4; ++k) sums[place[k]] += x * value[k];
    }
    do {
      sums[*place] += x * *value++;
    } while (*place++ != position);
    if ((e + 1) % kRun != 0) continue;
    totals.resize(position + 1);
    for (Index r = 0; r <= position; ++r) totals[r] += std::exchange(sums[r], 0);
    checkpoint();
  }
  for (Index r = 0; r < std::ssize(totals); ++r) sums[r] += totals[r].value;
}

}  // namespace regfast
