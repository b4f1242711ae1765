// The weighted entries of a growing list of sparse columns, sorted by row, so that a new column
// need only be multiplied with the entries that it meets.
#pragma once

#include <cstdint>

#include "core/types.hpp"

namespace regfast {

// Equal terms round the same way each time, so sums over a sparse column are taken in runs of this
// many, and the runs added with compensation.
inline constexpr Index kRun = 256;

struct Entry {
  Index row;
  double value;
};

struct CrossMemo {
  Index columns = 0;  // how many of the list it holds
  Indices starts;
  Indices ends;
  Buffer<std::int32_t> positions;  // in the list, rising along each row
  Vector values;

  // The products of the column at `position`, whose unweighted `entries` these are, with itself and
  // those before it.
  void multiply(std::span<const Entry> entries, Index position, Block out) const;
};

}  // namespace regfast
