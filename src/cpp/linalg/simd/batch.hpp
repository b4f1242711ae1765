// The vector types of the instruction set that this translation unit is compiled for.
//
// The linker keeps one copy of each inline function, and could hand an AVX copy to an old
// processor. So the code in this folder lives in a namespace of its own set, and calls no inline
// function from elsewhere but xsimd's, which are templates on the set.
#pragma once

#include <xsimd/xsimd.hpp>

#include "linalg/kernels.hpp"

namespace regfast::REGFAST_ISA {

using Doubles = xsimd::batch<double>;
using Floats = xsimd::batch<float>;
using Words = xsimd::batch<std::int32_t>;

inline constexpr Index kWidth = Doubles::size;

inline Doubles load(const double* x) { return Doubles::load_unaligned(x); }

// For floats, compilers turn this loop into one widening load.
template <class T>
Doubles load(const T* x) {
  alignas(Doubles) double wide[kWidth];
  for (Index i = 0; i < kWidth; ++i) wide[i] = x[i];
  return Doubles::load_aligned(wide);
}

// For bytes they do not.
#ifdef __AVX512DQ__
inline Doubles load(const std::int8_t* x) {
  return _mm512_cvtepi64_pd(_mm512_cvtepi8_epi64(_mm_loadu_si64(x)));
}
inline Doubles load(const std::uint8_t* x) {
  return _mm512_cvtepi64_pd(_mm512_cvtepu8_epi64(_mm_loadu_si64(x)));
}
#elif defined(__AVX2__)
inline Doubles load(const std::int8_t* x) {
  return _mm256_cvtepi32_pd(_mm_cvtepi8_epi32(_mm_loadu_si32(x)));
}
inline Doubles load(const std::uint8_t* x) {
  return _mm256_cvtepi32_pd(_mm_cvtepu8_epi32(_mm_loadu_si32(x)));
}
#endif

// Zeroes all but the last `count` lanes. A loop ends on a vector that overlaps the one before.
inline Doubles last_lanes(Doubles x, Index count) {
  static constexpr double kLanes[kLine] = {0, 1, 2, 3, 4, 5, 6, 7};
  return xsimd::select(load(kLanes) >= static_cast<double>(kWidth - count), x, Doubles(0.0));
}

inline Index least(Index a, Index b) { return a < b ? a : b; }

inline void prefetch([[maybe_unused]] const void* address) {
#ifdef __GNUC__
  __builtin_prefetch(address);
#endif
}

}  // namespace regfast::REGFAST_ISA
