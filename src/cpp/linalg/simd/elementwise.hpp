// Kernels that apply one function to every element.
#pragma once

#include "linalg/simd/batch.hpp"

namespace regfast::REGFAST_ISA {

// The last few elements go through the same vector code, so a value's place changes no bit.
template <class Function>
void map(const double* x, Index size, double* out, Function function) {
  Index i = 0;
  for (; i + kWidth <= size; i += kWidth) function(load(x + i)).store_unaligned(out + i);
  if (i == size) return;
  double rest[kWidth];
  for (Index k = 0; k < kWidth; ++k) rest[k] = x[least(i + k, size - 1)];
  function(load(rest)).store_unaligned(rest);
  for (Index k = 0; i + k < size; ++k) out[i + k] = rest[k];
}

// Results stop short of the subnormal numbers, on which arithmetic is slow.
inline void exp(const double* x, Index size, double* out) {
  map(x, size, out, [](Doubles v) { return xsimd::exp(xsimd::max(v, Doubles(-300.0))); });
}

inline void log(const double* x, Index size, double* out) {
  map(x, size, out, [](Doubles v) { return xsimd::log(v); });
}

inline void log1p(const double* x, Index size, double* out) {
  map(x, size, out, [](Doubles v) { return xsimd::log1p(v); });
}

inline double sum(const double* x, Index size) {
  Doubles sums = 0.0;
  Index i = 0;
  for (; i + 2 * kWidth <= size; i += 2 * kWidth) sums += load(x + i) + load(x + i + kWidth);
  double total = xsimd::reduce_add(sums);
  for (; i < size; ++i) total += x[i];
  return total;
}

inline double largest_where(const double* x, const double* weights, Index size) {
  Doubles largest = 0.0;
  const auto take = [&](Doubles values, Doubles weight) {
    largest = xsimd::max(largest, xsimd::select(weight > 0.0, xsimd::abs(values), Doubles(0.0)));
  };
  Index i = 0;
  for (; i + kWidth <= size; i += kWidth) take(load(x + i), load(weights + i));
  for (; i < size; ++i) take(x[i], weights[i]);
  return xsimd::reduce_max(largest);
}

}  // namespace regfast::REGFAST_ISA
