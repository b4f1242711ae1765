// Products in single precision with a panel of rows, for iterations that a later step corrects.
#pragma once

#include "linalg/simd/batch.hpp"

namespace regfast::REGFAST_ISA {

inline constexpr Index kFloatWidth = Floats::size;

// The arithmetic on floats is in that type, which must therefore hold the origins and scales.
template <class T>
void pack_singles(Strided<T> x, const Index* rows, const double* scales, Index cols,
                  SinglePanel out) {
  constexpr Index kPiece = 2048;
  using Real = std::conditional_t<std::is_same_v<T, float>, float, double>;
  Real origins[kPiece];
  Real factors[kPiece];
  for (Index first = 0; first < cols; first += kPiece) {
    const Index count = least(kPiece, cols - first);
    for (Index j = 0; j < count; ++j) {
      origins[j] = static_cast<Real>(x.origin[first + j]);
      factors[j] = static_cast<Real>(scales[first + j]);
    }
    for (Index r = 0; r < out.count; ++r) {
      const T* __restrict from = x.data + rows[r] * x.row_stride + first;
      float* __restrict to = out.data + r * out.stride + first;
      for (Index j = 0; j < count; ++j)
        to[j] = static_cast<float>((from[j] - origins[j]) * factors[j]);
    }
  }
}

// Picks the even lanes of two batches, or the odd ones.
template <unsigned Parity>
struct EveryOtherLane {
  static constexpr unsigned get(unsigned lane, unsigned /*size*/) { return 2 * lane + Parity; }
};

// Lane k is the sum of the lanes of batches[k], for k below Count. Each level of the tree adds
// neighbouring lanes, and packs two batches into one.
template <Index Count, Index Span = kFloatWidth>
XSIMD_INLINE Floats total_lanes(const Floats* batches) {
  if constexpr (Count <= 0) {
    return 0.0F;
  } else if constexpr (Span == 1) {
    return batches[0];
  } else {
    const Floats low = total_lanes<Count, Span / 2>(batches);
    const Floats high = total_lanes<Count - Span / 2, Span / 2>(batches + Span / 2);
    using Arch = Floats::arch_type;
    return xsimd::shuffle(low, high,
                          xsimd::make_batch_constant<std::uint32_t, EveryOtherLane<0>, Arch>()) +
           xsimd::shuffle(low, high,
                          xsimd::make_batch_constant<std::uint32_t, EveryOtherLane<1>, Arch>());
  }
}

// Four rows against `Count` vectors, summed along the rows. At the edge it repeats a row, into the
// padding of `out`.
template <Index Count>
void add_row_products_tile(SinglePanel x, const float* b, Block out) {
  constexpr Index kRows = 4;
  constexpr Index kSums = kRows * Count;
  static_assert(kSums <= kFloatWidth);
  for (Index top = 0; top < x.count; top += kRows) {
    const float* rows[kRows];
    for (Index r = 0; r < kRows; ++r) rows[r] = x.data + least(top + r, x.count - 1) * x.stride;
    Floats sums[kSums];
    for (Floats& sum : sums) sum = 0.0F;
    for (Index j = 0; j < x.length; j += kFloatWidth) {
      Floats values[kRows];
      for (Index r = 0; r < kRows; ++r) values[r] = Floats::load_aligned(rows[r] + j);
      for (Index c = 0; c < Count; ++c) {
        const Floats own = Floats::load_aligned(b + c * x.stride + j);
        for (Index r = 0; r < kRows; ++r)
          sums[c * kRows + r] = xsimd::fma(values[r], own, sums[c * kRows + r]);
      }
    }
    float totals[kFloatWidth];
    total_lanes<kSums>(sums).store_unaligned(totals);
    for (Index c = 0; c < Count; ++c) {
      for (Index r = 0; r < kRows; ++r) out.data[top + r + c * out.stride] += totals[c * kRows + r];
    }
  }
}

template <Index Count = kFloatWidth / 4>
void add_row_products(SinglePanel x, const float* b, Block out) {
  for (; out.cols >= Count;
       out.cols -= Count, out.data += Count * out.stride, b += Count * x.stride)
    add_row_products_tile<Count>(x, b, out);
  if constexpr (Count > 1) add_row_products<Count - 1>(x, b, out);
}

// A strip of the columns against `Count` vectors at a time, summed down the rows.
template <Index Count = (kFloatWidth == 16 ? 6 : 2)>
void add_strip_products(SinglePanel x, const float* v, Index vectors, float* out) {
  constexpr Index kLanes = 4;
  for (; vectors >= Count; vectors -= Count, v += Count * x.count, out += Count * x.stride) {
    Floats sums[Count][kLanes];
    for (auto& own : sums) {
      for (Floats& sum : own) sum = 0.0F;
    }
    for (Index i = 0; i < x.count; ++i) {
      Floats values[kLanes];
      for (Index l = 0; l < kLanes; ++l)
        values[l] = Floats::load_aligned(x.data + i * x.stride + l * kFloatWidth);
      for (Index c = 0; c < Count; ++c) {
        const Floats weight = v[i + c * x.count];
        for (Index l = 0; l < kLanes; ++l) sums[c][l] = xsimd::fma(values[l], weight, sums[c][l]);
      }
    }
    for (Index c = 0; c < Count; ++c) {
      for (Index l = 0; l < kLanes; ++l) {
        float* total = out + c * x.stride + l * kFloatWidth;
        (Floats::load_aligned(total) + sums[c][l]).store_aligned(total);
      }
    }
  }
  if constexpr (Count > 1) add_strip_products<Count - 1>(x, v, vectors, out);
}

inline void add_column_products(SinglePanel x, const float* v, Index vectors, float* out) {
  for (Index j = 0; j < x.length; j += 4 * kFloatWidth)
    add_strip_products({x.data + j, x.count, x.length, x.stride}, v, vectors, out + j);
}

}  // namespace regfast::REGFAST_ISA
