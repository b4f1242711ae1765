// The inner loops, as a table of functions compiled once for each instruction set (see simd/).
// Every sum is kept in double, whatever the type of the data, but for those on a SinglePanel.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/types.hpp"

namespace regfast {

// The contiguous column values[i] - origin.
template <class T>
struct Shifted {
  const T* values;
  double origin;
};

// The matrix data[i * row_stride + j * col_stride] - origin[j].
template <class T>
struct Strided {
  const T* data;
  Index row_stride;
  Index col_stride;
  const double* origin;
};

// Consecutive sparse columns, from row `top` down. Column j has entries begins[j] to ends[j].
template <class T>
struct SparseStrip {
  const T* values;
  const std::int32_t* indices;
  const std::int64_t* begins;
  const std::int64_t* ends;
  Index top;
};

// Equal terms round the same way each time, so sums over a sparse column are taken in runs of this
// many, and the runs added with compensation.
inline constexpr Index kRun = 256;

// `add_combinations` is quickest on a multiple of this many rows.
inline constexpr Index kCombinedRows = 4 * kLine;

// Rows in single precision, `stride` apart from an aligned start. Each is padded with zeros to a
// `length` of whole strips. Vectors that multiply the rows are laid out in the same way.
inline constexpr Index kSingleStrip = 64;
struct SinglePanel {
  float* data;
  Index count;
  Index length;
  Index stride;
};

template <class T>
struct DataKernels {
  // first[c] = sum_i v_i x_ic and, unless it is null, second[c] = sum_i v_i x_ic^2.
  void (*column_sums)(const Shifted<T>* x, Index cols, const double* v, Index rows, double* first,
                      double* second);
  // The same, reading row after row.
  void (*row_sums)(Strided<T> x, Index cols, const double* v, Index rows, double* first,
                   double* second);
  // v_i += sum_c coefs[c] x_ic, reading row after row.
  void (*row_dots)(Strided<T> x, Index cols, const double* coefs, Index rows, double* v);
  // v_i += sum_c coefs[c] x_ic
  void (*add)(const Shifted<T>* x, const double* coefs, Index cols, Index rows, double* v);
  // v_i += scale weights_i x_i
  void (*add_weighted)(Shifted<T> x, double scale, const double* weights, Index rows, double* v);
  // out(i, c) = scales[i] x(rows[i], c), for rising `rows`.
  void (*pack)(Strided<T> x, const Index* rows, const double* scales, Block out);
  // Row r of `out` is scales[j] x(rows[r], j), for x whose rows are contiguous.
  void (*pack_singles)(Strided<T> x, const Index* rows, const double* scales, Index cols,
                       SinglePanel out);
};

// out = in x, and out += in x'.
template <class T>
struct SparseKernels {
  void (*gather)(SparseStrip<T> x, ConstBlock in, Block out);
  void (*scatter)(SparseStrip<T> x, ConstBlock in, Block out);
};

// A lower triangle of order `size`, zero from there to a whole number of lines each way.
struct Triangle {
  double* data;
  Index stride;
  Index size;
  double* inverse_diagonal;
};

// Slopes known to within scale * radius[j], and the inverse cost of moving each way from zero.
struct Screen {
  const double* estimate;
  const double* radius;
  double scale;
  const double* rise;
  const double* fall;
};

// A sketch interleaves this many columns. A word holds four rows of one column, a byte each.
inline constexpr Index kSketchWidth = 16;

struct Kernels {
  const char* name;
  DataKernels<float> floats;
  DataKernels<double> doubles;
  DataKernels<std::int8_t> signed_bytes;
  DataKernels<std::uint8_t> bytes;
  SparseKernels<float> sparse_floats;
  SparseKernels<double> sparse_doubles;

  // out += a'b, for columns of whole, aligned lines. Entries above the diagonal that starts at
  // out(0, shift) may be left out.
  void (*add_products)(ConstBlock a, ConstBlock b, Index shift, Block out);
  // out += a b, where a and out are padded to whole lines.
  void (*add_combinations)(ConstBlock a, ConstBlock b, Block out);
  // to = from', and to += from'.
  void (*transpose)(ConstBlock from, Block to);
  void (*add_transposed)(ConstBlock from, Block to);

  // out += X B, and out += X'V for columns of V that follow one another.
  void (*add_row_products)(SinglePanel x, const float* b, Block out);
  void (*add_column_products)(SinglePanel x, const float* v, Index vectors, float* out);

  // Solves L x = b in place for each column of b, and L'x = b. Vectors are padded like L.
  void (*forward)(Triangle l, Block b);
  void (*backward)(Triangle l, double* b);
  // (x, w) = (c x + s w, c w - s x), over whole lines.
  void (*rotate)(double c, double s, double* x, double* w, Index size);

  // out_i = f(x_i), where out may be x.
  void (*exp)(const double* x, Index size, double* out);
  void (*log)(const double* x, Index size, double* out);
  void (*log1p)(const double* x, Index size, double* out);
  double (*sum)(const double* x, Index size);
  // The largest |x_i| whose weight is positive.
  double (*largest_where)(const double* x, const double* weights, Index size);

  // Rounds x_i to low + step * byte_i, and stores the bytes in every kSketchWidth-th word.
  void (*quantise)(const double* x, Index rows, double* low, double* step, std::uint32_t* words);
  // out[c] = sum_i 256^(i % 4) byte_ic v_i, in single precision, for groups of interleaved columns.
  void (*sketch_dots)(const std::uint32_t* words, Index groups, Index depth, const float* v,
                      float* out);
  // Lists the columns whose slope may be `threshold` times their cost or more, and counts them.
  Index (*shortlist)(Screen screen, Index cols, double threshold, Index* out);

  template <class T>
  const DataKernels<T>& on() const {
    if constexpr (std::is_same_v<T, float>) {
      return floats;
    } else if constexpr (std::is_same_v<T, double>) {
      return doubles;
    } else if constexpr (std::is_signed_v<T>) {
      return signed_bytes;
    } else {
      return bytes;
    }
  }
  template <class T>
  const SparseKernels<T>& on_sparse() const {
    if constexpr (std::is_same_v<T, float>) {
      return sparse_floats;
    } else {
      return sparse_doubles;
    }
  }
};

const Kernels& kernels();

// The names of the instruction sets that this processor can run, the best one last.
std::vector<std::string> instruction_sets();
void use_instruction_set(std::string_view name);

inline double dot(const double* a, const double* b, Index size) {
  const Shifted<double> column{a, 0};
  double sum = 0;
  kernels().doubles.column_sums(&column, 1, b, size, &sum, nullptr);
  return sum;
}

inline double sum(const double* x, Index size) { return kernels().sum(x, size); }

// y += scale x
inline void axpy(double scale, const double* x, Index size, double* y) {
  const Shifted<double> column{x, 0};
  kernels().doubles.add(&column, &scale, 1, size, y);
}

inline double dot(const Vector& a, const Vector& b) {
  return dot(a.data(), b.data(), std::ssize(a));
}
inline void axpy(double scale, const Vector& x, Vector& y) {
  axpy(scale, x.data(), std::ssize(x), y.data());
}

// sum_i weights[i] v[i]^2
inline double weighted_squares(const double* v, std::span<const double> weights) {
  const Shifted<double> column{v, 0};
  double sum = 0;
  double squares = 0;
  kernels().doubles.column_sums(&column, 1, weights.data(), std::ssize(weights), &sum, &squares);
  return squares;
}

}  // namespace regfast
