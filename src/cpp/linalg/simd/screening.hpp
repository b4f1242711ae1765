// Kernels that rule columns out: products with an 8-bit sketch, and the scan of their bounds.
#pragma once

#include <bit>
#include <cstring>

#include "linalg/simd/batch.hpp"

namespace regfast::REGFAST_ISA {

// `x` is padded to whole lines with copies of one of its values.
inline void quantise(const double* x, Index rows, double* low, double* step, std::uint32_t* words) {
  static_assert(std::endian::native == std::endian::little);
  Doubles lows = load(x);
  Doubles highs = lows;
  for (Index i = kWidth; i < rows; i += kWidth) {
    lows = xsimd::min(lows, load(x + i));
    highs = xsimd::max(highs, load(x + i));
  }
  *low = xsimd::reduce_min(lows);
  *step = (xsimd::reduce_max(highs) - *low) / 255 + 1e-300;  // positive for a constant column too

  const double origin = *low;
  const double inverse = 1 / *step;
  for (Index i = 0; i < rows; i += kLine) {
    // Adding 2^52 leaves the nearest integer in the lowest byte of a double.
    double rounded[kLine];
    for (Index k = 0; k < kLine; k += kWidth) {
      ((load(x + i + k) - origin) * inverse + 0x1p52).store_unaligned(rounded + k);
    }
    std::uint64_t bits[kLine];
    std::uint8_t bytes[kLine];
    std::memcpy(bits, rounded, sizeof bits);
    for (Index k = 0; k < kLine; ++k) bytes[k] = static_cast<std::uint8_t>(bits[k]);
    std::memcpy(words + i / 4 * kSketchWidth, bytes, 4);
    if (i + 4 < rows) std::memcpy(words + (i / 4 + 1) * kSketchWidth, bytes + 4, 4);
  }
}

inline void sketch_dots(const std::uint32_t* words, Index groups, Index depth, const float* v,
                        float* out) {
  constexpr Index kLanes = Floats::size;
  using Unsigned = xsimd::batch<std::uint32_t>;
  for (Index c = 0; c < groups * kSketchWidth; c += kLanes) {
    const std::uint32_t* column =
        words + c / kSketchWidth * depth * kSketchWidth + c % kSketchWidth;
    Floats sums[4] = {0.0F, 0.0F, 0.0F, 0.0F};
    for (Index d = 0; d < depth; ++d) {
      const Unsigned word = Unsigned::load_unaligned(column + d * kSketchWidth);
      const Unsigned bytes[4] = {word & 0xFFU, word & 0xFF00U, word & 0xFF0000U, word >> 24};
      for (Index k = 0; k < 4; ++k) {
        const Floats value = xsimd::to_float(xsimd::bitwise_cast<std::int32_t>(bytes[k]));
        sums[k] = xsimd::fma(value, Floats(v[4 * d + k]), sums[k]);
      }
    }
    (sums[0] + sums[1] + sums[2] + sums[3] * 0x1p24F).store_unaligned(out + c);
  }
}

// The arrays are padded to whole lines, and `out` has room for that many.
inline Index shortlist(Screen screen, Index cols, double threshold, Index* out) {
  Index count = 0;
  for (Index top = 0; top < cols; top += 64) {
    const Index size = least(64, cols - top);
    std::uint64_t hits = 0;
    for (Index k = 0; k < size; k += kWidth) {
      const Index j = top + k;
      const Doubles estimate = load(screen.estimate + j);
      const Doubles slack = load(screen.radius + j) * screen.scale;
      const Doubles score = xsimd::max((slack + estimate) * load(screen.rise + j),
                                       (slack - estimate) * load(screen.fall + j));
      hits |= (score >= threshold).mask() << k;
    }
    for (; hits != 0; hits &= hits - 1) out[count++] = top + std::countr_zero(hits);
  }
  while (count > 0 && out[count - 1] >= cols) --count;
  return count;
}

}  // namespace regfast::REGFAST_ISA
