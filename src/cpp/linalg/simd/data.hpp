// Kernels that read the caller's dense matrix, of floats, doubles or bytes, and shift it as they
// go.
#pragma once

#include "linalg/simd/batch.hpp"

namespace regfast::REGFAST_ISA {

// Columns that share each load of the vector, and rows that share each load of the sums.
inline constexpr Index kGroup = 4;

template <Index Cols, bool Squares, class T>
void column_sums_tile(const Shifted<T>* x, const double* v, Index rows, double* first,
                      double* second) {
  constexpr Index kChains = kGroup / Cols;  // Independent sums hide the latency of each.
  Doubles sums[kChains][Cols] = {};
  Doubles squares[kChains][Cols] = {};
  const auto step = [&](Index chain, Index i, Doubles weight) {
    for (Index c = 0; c < Cols; ++c) {
      const Doubles value = load(x[c].values + i) - x[c].origin;
      sums[chain][c] = xsimd::fma(value, weight, sums[chain][c]);
      if (Squares) squares[chain][c] = xsimd::fma(value * weight, value, squares[chain][c]);
    }
  };
  Index i = 0;
  for (; i + kChains * kWidth <= rows; i += kChains * kWidth) {
    for (Index k = 0; k < kChains; ++k) step(k, i + k * kWidth, load(v + i + k * kWidth));
  }
  for (; i + kWidth <= rows; i += kWidth) step(0, i, load(v + i));
  if (i < rows) step(0, rows - kWidth, last_lanes(load(v + rows - kWidth), rows - i));
  for (Index c = 0; c < Cols; ++c) {
    for (Index k = 1; k < kChains; ++k) {
      sums[0][c] += sums[k][c];
      squares[0][c] += squares[k][c];
    }
    first[c] = xsimd::reduce_add(sums[0][c]);
    if (Squares) second[c] = xsimd::reduce_add(squares[0][c]);
  }
}

template <bool Squares, class T>
void column_sums_of(const Shifted<T>* x, Index cols, const double* v, Index rows, double* first,
                    double* second) {
  Index c = 0;
  if (rows >= kWidth) {
    for (; c + kGroup <= cols; c += kGroup) {
      column_sums_tile<kGroup, Squares>(x + c, v, rows, first + c, second + c);
    }
    for (; c < cols; ++c) column_sums_tile<1, Squares>(x + c, v, rows, first + c, second + c);
  }
  for (; c < cols; ++c) {
    double sum = 0;
    double squares = 0;
    for (Index i = 0; i < rows; ++i) {
      const double value = x[c].values[i] - x[c].origin;
      sum += v[i] * value;
      squares += v[i] * value * value;
    }
    first[c] = sum;
    if (Squares) second[c] = squares;
  }
}

template <class T>
void column_sums(const Shifted<T>* x, Index cols, const double* v, Index rows, double* first,
                 double* second) {
  if (second) {
    column_sums_of<true>(x, cols, v, rows, first, second);
  } else {
    column_sums_of<false>(x, cols, v, rows, first, first);
  }
}

// The compiler vectorises this along the rows, where they are contiguous.
template <Index Rows, bool Squares, class T>
void row_sums_tile(Strided<T> x, Index cols, const double* v, double* __restrict first,
                   double* __restrict second) {
  const auto step = [&](Index c, const T* top) {
    double sum = 0;
    double squares = 0;
    for (Index i = 0; i < Rows; ++i) {
      const double value = top[i * x.row_stride] - x.origin[c];
      sum += v[i] * value;
      squares += v[i] * value * value;
    }
    first[c] += sum;
    if (Squares) second[c] += squares;
  };
  if (x.col_stride == 1) {
    for (Index c = 0; c < cols; ++c) step(c, x.data + c);
  } else {
    for (Index c = 0; c < cols; ++c) step(c, x.data + c * x.col_stride);
  }
}

template <class T>
void row_sums(Strided<T> x, Index cols, const double* v, Index rows, double* first,
              double* second) {
  for (Index c = 0; c < cols; ++c) {
    first[c] = 0;
    if (second) second[c] = 0;
  }
  const auto grouped = second ? row_sums_tile<kLine, true, T> : row_sums_tile<kLine, false, T>;
  const auto single = second ? row_sums_tile<1, true, T> : row_sums_tile<1, false, T>;
  for (Index i = 0; i < rows;) {
    const Index count = rows - i >= kLine ? kLine : 1;
    (count == 1 ? single : grouped)(x, cols, v + i, first, second);
    x.data += count * x.row_stride;
    i += count;
  }
}

template <class T>
void row_dots(Strided<T> x, Index cols, const double* coefs, Index rows, double* v) {
  for (Index i = 0; i < rows; ++i) {
    const T* row = x.data + i * x.row_stride;
    const auto term = [&](Index at) {
      return (load(row + at) - load(x.origin + at)) * load(coefs + at);
    };
    Doubles sums = 0.0;
    Index c = 0;
    if (x.col_stride == 1 && cols >= kWidth) {
      for (; c + 2 * kWidth <= cols; c += 2 * kWidth) sums += term(c) + term(c + kWidth);
      for (; c + kWidth <= cols; c += kWidth) sums += term(c);
      sums += last_lanes(term(cols - kWidth), cols - c);
      c = cols;
    }
    double sum = xsimd::reduce_add(sums);
    for (; c < cols; ++c) sum += (row[c * x.col_stride] - x.origin[c]) * coefs[c];
    v[i] += sum;
  }
}

// Sets v to update(i, v) vector by vector. The last vector is computed first, so it may overlap.
template <class Update>
void update_vectors(double* v, Index rows, Update update) {
  const Index last = rows - kWidth;
  const Doubles tail = update(last, load(v + last));
  for (Index i = 0; i < last; i += kWidth) update(i, load(v + i)).store_unaligned(v + i);
  tail.store_unaligned(v + last);
}

template <Index Cols, class T>
void add_tile(const Shifted<T>* columns, const double* coefs, Index rows, double* v) {
  Shifted<T> x[Cols];  // Local copies cannot alias v, so they stay in registers.
  Doubles coef[Cols];
  for (Index c = 0; c < Cols; ++c) {
    x[c] = columns[c];
    coef[c] = coefs[c];
  }
  update_vectors(v, rows, [&](Index i, Doubles sum) {
    for (Index c = 0; c < Cols; ++c) {
      sum = xsimd::fma(load(x[c].values + i) - x[c].origin, coef[c], sum);
    }
    return sum;
  });
}

template <class T>
void add(const Shifted<T>* x, const double* coefs, Index cols, Index rows, double* v) {
  Index c = 0;
  if (rows >= kWidth) {
    for (; c + kGroup <= cols; c += kGroup) add_tile<kGroup>(x + c, coefs + c, rows, v);
    for (; c < cols; ++c) add_tile<1>(x + c, coefs + c, rows, v);
  }
  for (; c < cols; ++c) {
    for (Index i = 0; i < rows; ++i) v[i] += coefs[c] * (x[c].values[i] - x[c].origin);
  }
}

template <class T>
void add_weighted(Shifted<T> x, double scale, const double* weights, Index rows, double* v) {
  if (rows < kWidth) {
    for (Index i = 0; i < rows; ++i) v[i] += scale * weights[i] * (x.values[i] - x.origin);
    return;
  }
  update_vectors(v, rows, [=](Index i, Doubles sum) {
    return xsimd::fma(load(x.values + i) - x.origin, load(weights + i) * scale, sum);
  });
}

// Packs whole vectors of rows from a row-major matrix, transposing tiles in registers.
template <class T>
Index pack_transposed(Strided<T> x, const Index* rows, const double* scales, Block out) {
  constexpr Index kAhead = 16;
  Index i = 0;
  for (; i + kWidth <= out.rows; i += kWidth) {
    const Doubles scale = load(scales + i);
    for (Index next = 0; next < out.cols; next += kWidth) {
      const Index c = least(next, out.cols - kWidth);
      Doubles tile[kWidth];
      for (Index k = 0; k < kWidth; ++k) {
        // The hardware prefetcher does not follow this order of reading.
        prefetch(x.data + rows[least(i + k + kAhead, out.rows - 1)] * x.row_stride + c);
        tile[k] = load(x.data + rows[i + k] * x.row_stride + c) - load(x.origin + c);
      }
      xsimd::transpose(tile, tile + kWidth);
      for (Index k = 0; k < kWidth; ++k) {
        (tile[k] * scale).store_unaligned(out.data + i + (c + k) * out.stride);
      }
    }
  }
  return i;
}

template <class T>
void pack(Strided<T> x, const Index* rows, const double* scales, Block out) {
  constexpr Index kColumnsAhead = 3;
  const Index done =
      x.col_stride == 1 && out.cols >= kWidth ? pack_transposed(x, rows, scales, out) : 0;
  const bool contiguous = x.row_stride == 1 && rows[out.rows - 1] - rows[0] == out.rows - 1;
  for (Index c = 0; c < out.cols; ++c) {
    const T* from = x.data + c * x.col_stride;
    double* __restrict to = out.data + c * out.stride;
    const double origin = x.origin[c];
    // A short piece of a column ends before the hardware prefetcher has caught up with it.
    for (Index i = done; x.row_stride == 1 && c + kColumnsAhead < out.cols && i < out.rows;
         i += kLine / 2)
      prefetch(from + kColumnsAhead * x.col_stride + rows[i]);
    if (contiguous) {
      from += rows[0];
      for (Index i = done; i < out.rows; ++i) to[i] = (from[i] - origin) * scales[i];
    } else {
      for (Index i = done; i < out.rows; ++i) {
        to[i] = (from[rows[i] * x.row_stride] - origin) * scales[i];
      }
    }
  }
}

}  // namespace regfast::REGFAST_ISA
