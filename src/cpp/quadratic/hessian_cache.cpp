#include "quadratic/hessian_cache.hpp"

#include <algorithm>

#include "core/run.hpp"

namespace regfast {

HessianView HessianCache::view(IndexSpan columns, const Fill& fill) {
  const Index wanted = std::ssize(columns);
  const Index added = wanted - std::ranges::count_if(columns, [&](Index j) { return contains(j); });
  if (added == 0) return {entries_, slots_.data()};
  if (const Index total = std::ssize(known_) + added; total > entries_.cols) {
    // Spare room saves recomputing columns that leave and return, but each slows every addition.
    keep_only(total - wanted > wanted / 8 ? columns : known_, wanted * 4 / 3 + 16);
  }
  for (const Index j : columns) {
    if (contains(j)) continue;
    slots_[j] = std::ssize(known_);
    known_.push_back(j);
  }
  fill(known_, added, entries_.part(0, 0, std::ssize(known_), std::ssize(known_)));
  return {entries_, slots_.data()};
}

void HessianCache::clear() {
  for (const Index j : known_) slots_[j] = -1;
  known_.clear();
  ++evictions_;
}

void HessianCache::keep_only(IndexSpan columns, Index capacity) {
  Indices kept;
  std::ranges::copy_if(columns, std::back_inserter(kept), [&](Index j) { return contains(j); });
  Array entries(capacity, capacity);
  const HessianView old{entries_, slots_.data()};
  for (Index c = 0; c < std::ssize(kept); ++c) {
    if (c % 256 == 0) checkpoint();
    old.gather(kept[c], kept, entries.column(c));
  }
  entries_ = std::move(entries);
  if (kept == known_) return;
  clear();
  known_ = std::move(kept);
  for (Index c = 0; c < std::ssize(known_); ++c) slots_[known_[c]] = c;
}

}  // namespace regfast
