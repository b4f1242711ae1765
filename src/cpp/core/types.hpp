// The vocabulary of the core: indices, aligned vectors, and column-major blocks.
#pragma once

#include <cstddef>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

namespace regfast {

using Index = std::ptrdiff_t;
using Indices = std::vector<Index>;
using IndexSpan = std::span<const Index>;

inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
// Rounding errors are taken to be within this fraction of the terms that were summed.
inline constexpr double kRounding = 4 * kEpsilon;
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Doubles in a cache line, which is also the widest SIMD register.
inline constexpr Index kLine = 8;

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index whole_lines(Index n) { return ceil_div(n, kLine) * kLine; }
constexpr double square(double x) { return x * x; }
constexpr double real(Index n) { return static_cast<double>(n); }

// Prefetches the first `lines` cache lines at an address, which need not be valid.
inline void prefetch([[maybe_unused]] const void* address, [[maybe_unused]] Index lines = 1) {
#ifdef __GNUC__
  for (Index k = 0; k < lines; ++k) __builtin_prefetch(static_cast<const char*>(address) + 64 * k);
#endif
}

// Kahan's sum, whose error does not grow with the number of terms.
struct CompensatedSum {
  double value = 0;
  double lost = 0;

  void operator+=(double term) {
    const double corrected = term - lost;
    const double sum = value + corrected;
    lost = (sum - value) - corrected;
    value = sum;
  }
};

inline Indices all_indices(Index n) {
  Indices indices(n);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

// Storage that starts on a cache line, in huge pages where it is large.
void* allocate_lines(std::size_t bytes);
void release_lines(void* memory, std::size_t bytes) noexcept;

// Allocates on cache lines, and leaves elements uninitialised unless they are given a value.
template <class T>
struct LineAllocator {
  using value_type = T;
  LineAllocator() = default;
  template <class U>
  explicit LineAllocator(const LineAllocator<U>& /*other*/) {}
  T* allocate(std::size_t n) { return static_cast<T*>(allocate_lines(n * sizeof(T))); }
  void deallocate(T* memory, std::size_t n) { release_lines(memory, n * sizeof(T)); }
  void construct(T* /*element*/) {}
  bool operator==(const LineAllocator&) const = default;
};

template <class T>
using Buffer = std::vector<T, LineAllocator<T>>;
using Vector = Buffer<double>;

// A view of a column-major matrix whose columns lie `stride` apart.
template <class T>
struct BlockOf {
  T* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index stride = 0;

  T* column(Index j) const { return data + j * stride; }
  T& operator()(Index i, Index j) const { return data[i + j * stride]; }
  BlockOf part(Index row, Index col, Index n_rows, Index n_cols) const {
    return {data + row + col * stride, n_rows, n_cols, stride};
  }
  BlockOf columns(Index first, Index count) const { return part(0, first, rows, count); }
  // NOLINTNEXTLINE(misc-explicit-constructor): adding const is implicit, as for a pointer.
  operator BlockOf<const T>() const { return {data, rows, cols, stride}; }
};
using Block = BlockOf<double>;
using ConstBlock = BlockOf<const double>;

inline Block as_column(Vector& v) { return {v.data(), std::ssize(v), 1, std::ssize(v)}; }

// A block that owns its values. Each column starts on a cache line and is padded to whole lines.
class Array : public Block {
 public:
  Array() = default;
  // An odd number of lines a column keeps the columns out of each other's cache sets.
  Array(Index n_rows, Index n_cols)
      : Block{nullptr, n_rows, n_cols, whole_lines(n_rows) | kLine}, values_(stride * n_cols) {
    data = values_.data();
  }
  Array(Index n_rows, Index n_cols, double value) : Array(n_rows, n_cols) {
    values_.assign(values_.size(), value);
  }
  Array(Array&&) = default;
  Array& operator=(Array&&) = default;

 private:
  Vector values_;
};

}  // namespace regfast
