// Sparse columns times many vectors, whose values for each row lie side by side.
#pragma once

#include <type_traits>

#include "linalg/simd/batch.hpp"

namespace regfast::REGFAST_ISA {

// The sums for `Width` vectors, which stay in registers.
template <Index Width>
struct GatherTile {
  static constexpr Index kLanes = Width < kWidth ? 1 : kWidth;
  static constexpr Index kCount = Width / kLanes;
  using Lanes = std::conditional_t<kLanes == 1, double, Doubles>;

  static Lanes fetch(const double* values, Index c) {
    if constexpr (kLanes == 1) {
      return values[c];
    } else {
      return load(values + c * kLanes);
    }
  }
  static void put(Lanes lanes, double* values, Index c) {
    if constexpr (kLanes == 1) {
      values[c] = lanes;
    } else {
      lanes.store_unaligned(values + c * kLanes);
    }
  }

  // Narrow tiles take several entries at once, to hide the latency of each addition.
  template <class T>
  GatherTile(const SparseStrip<T>& x, Index k, Index end, const double* in, Index stride) {
    const auto term = [&](Index at, Index c) {
      return static_cast<double>(x.values[at]) * fetch(in + (x.indices[at] - x.top) * stride, c);
    };
    for (; kCount <= 2 && k + 4 <= end; k += 4) {
      for (Index c = 0; c < kCount; ++c)
        sums[c] += (term(k, c) + term(k + 1, c)) + (term(k + 2, c) + term(k + 3, c));
    }
    for (; k < end; ++k) {
      for (Index c = 0; c < kCount; ++c) sums[c] += term(k, c);
    }
  }

  // Kahan's sum, with the rounding error so far in `lost`.
  void add(const GatherTile& run, Lanes* lost) {
    for (Index c = 0; c < kCount; ++c) {
      const Lanes term = run.sums[c] - lost[c];
      const Lanes sum = sums[c] + term;
      lost[c] = (sum - sums[c]) - term;
      sums[c] = sum;
    }
  }

  Lanes sums[kCount] = {};
};

// Tiles of four, three, two and one registers cover the vectors, and then tiles of halving width.
constexpr Index narrower(Index width) { return width > kWidth ? width - kWidth : width / 2; }

template <class T, Index Width = 4 * kWidth>
void gather(SparseStrip<T> x, ConstBlock in, Block out) {
  using Tile = GatherTile<Width>;
  constexpr Index kChain = kRun / 4;  // as many additions in a row as in a run of gather_dot
  for (; in.rows >= Width; in.rows -= Width, in.data += Width, out.data += Width) {
    for (Index j = 0; j < out.cols; ++j) {
      const Index end = x.ends[j];
      const auto run = [&](Index k) {
        return Tile(x, k, least(k + kChain, end), in.data, in.stride);
      };
      Tile total = run(x.begins[j]);
      typename Tile::Lanes lost[Tile::kCount] = {};
      for (Index k = x.begins[j] + kChain; k < end; k += kChain) total.add(run(k), lost);
      for (Index c = 0; c < Tile::kCount; ++c)
        Tile::put(total.sums[c], out.data + j * out.stride, c);
    }
  }
  if constexpr (Width > 1) gather<T, narrower(Width)>(x, in, out);
}

template <class T, Index Width = 4 * kWidth>
void scatter(SparseStrip<T> x, ConstBlock in, Block out) {
  using Tile = GatherTile<Width>;
  for (; in.rows >= Width; in.rows -= Width, in.data += Width, out.data += Width) {
    for (Index j = 0; j < in.cols; ++j) {
      typename Tile::Lanes own[Tile::kCount];
      for (Index c = 0; c < Tile::kCount; ++c) own[c] = Tile::fetch(in.data + j * in.stride, c);
      for (Index k = x.begins[j], end = x.ends[j]; k < end; ++k) {
        double* sums = out.data + (x.indices[k] - x.top) * out.stride;
        const auto entry = static_cast<double>(x.values[k]);
        for (Index c = 0; c < Tile::kCount; ++c)
          Tile::put(Tile::fetch(sums, c) + entry * own[c], sums, c);
      }
    }
  }
  if constexpr (Width > 1) scatter<T, narrower(Width)>(x, in, out);
}

}  // namespace regfast::REGFAST_ISA
