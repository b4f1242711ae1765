#include "matrix/cross_memo.hpp"

#include <algorithm>
#include <utility>

#include "core/run.hpp"

namespace regfast {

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
