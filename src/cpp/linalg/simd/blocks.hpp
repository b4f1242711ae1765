// Kernels on the core's own padded blocks: products, triangular solves and rotations.
#pragma once

#include "linalg/simd/batch.hpp"

namespace regfast::REGFAST_ISA {

// A tile of sums and one vector of each operand fill the registers: 32 with AVX-512, else 16.
inline constexpr Index kTileRows = 4;
inline constexpr Index kTileCols = kWidth == 8 ? 6 : 3;

// Adds the tile of a'b at (row, col) to out. At an edge it repeats a column and drops the result.
inline void add_tile_product(ConstBlock a, ConstBlock b, Index row, Index col, Block out) {
  const double* left[kTileRows];
  const double* right[kTileCols];
  for (Index r = 0; r < kTileRows; ++r) left[r] = a.data + least(row + r, a.cols - 1) * a.stride;
  for (Index c = 0; c < kTileCols; ++c) right[c] = b.data + least(col + c, b.cols - 1) * b.stride;

  Doubles sums[kTileCols * kTileRows];
  for (Doubles& sum : sums) sum = 0.0;
  for (Index i = 0; i < a.rows; i += kWidth) {
    Doubles x[kTileRows];
    for (Index r = 0; r < kTileRows; ++r) x[r] = load(left[r] + i);
    for (Index c = 0; c < kTileCols; ++c) {
      const Doubles y = load(right[c] + i);
      for (Index r = 0; r < kTileRows; ++r) {
        sums[c * kTileRows + r] = xsimd::fma(x[r], y, sums[c * kTileRows + r]);
      }
    }
  }

  double totals[kTileCols * kTileRows];
  for (Index k = 0; k < kTileCols * kTileRows; k += kWidth) {
    xsimd::haddp(sums + k).store_unaligned(totals + k);
  }
  for (Index c = 0; c < least(kTileCols, b.cols - col); ++c) {
    for (Index r = 0; r < least(kTileRows, a.cols - row); ++r) {
      out.data[row + r + (col + c) * out.stride] += totals[c * kTileRows + r];
    }
  }
}

inline void add_products(ConstBlock a, ConstBlock b, Index shift, Block out) {
  for (Index col = 0; col < b.cols; col += kTileCols) {
    for (Index row = col > shift ? col - shift : 0; row < a.cols; row += kTileRows) {
      add_tile_product(a, b, row, col, out);
    }
  }
}

// Covers the rows with tiles of `Lanes` vectors, and the rest with shorter ones.
template <Index Count, Index Lanes = kTileRows>
void add_combination_tiles(ConstBlock a, ConstBlock b, Block out) {
  constexpr Index kHeight = Lanes * kWidth;
  for (; a.rows > kHeight - kWidth; a.rows -= kHeight, a.data += kHeight, out.data += kHeight) {
    Doubles sums[Count][Lanes];
    for (Index c = 0; c < Count; ++c) {
      for (Index l = 0; l < Lanes; ++l) sums[c][l] = load(out.data + l * kWidth + c * out.stride);
    }
    for (Index j = 0; j < a.cols; ++j) {
      Doubles x[Lanes];
      for (Index l = 0; l < Lanes; ++l) x[l] = load(a.data + l * kWidth + j * a.stride);
      for (Index c = 0; c < Count; ++c) {
        const Doubles coef = b.data[j + c * b.stride];
        for (Index l = 0; l < Lanes; ++l) sums[c][l] = xsimd::fma(x[l], coef, sums[c][l]);
      }
    }
    for (Index c = 0; c < Count; ++c) {
      for (Index l = 0; l < Lanes; ++l)
        sums[c][l].store_unaligned(out.data + l * kWidth + c * out.stride);
    }
  }
  if constexpr (Lanes > 1) add_combination_tiles<Count, Lanes / 2>(a, b, out);
}

template <Index Count = kTileCols>
void add_combinations(ConstBlock a, ConstBlock b, Block out) {
  for (; b.cols >= Count;
       b.cols -= Count, b.data += Count * b.stride, out.data += Count * out.stride)
    add_combination_tiles<Count>(a, b, out);
  if constexpr (Count > 1) add_combinations<Count - 1>(a, b, out);
}

// A whole square tile turns in registers.
template <bool Adds>
XSIMD_INLINE void transpose_tile(ConstBlock from, Index top, Index left, Block to) {
  const double* source = from.data + top + left * from.stride;
  double* target = to.data + left + top * to.stride;
  const Index height = least(kWidth, from.rows - top);
  const Index width = least(kWidth, from.cols - left);
  if (height < kWidth || width < kWidth) {
    for (Index j = 0; j < width; ++j) {
      for (Index i = 0; i < height; ++i) {
        double& entry = target[j + i * to.stride];
        entry = Adds ? entry + source[i + j * from.stride] : source[i + j * from.stride];
      }
    }
    return;
  }
  Doubles tile[kWidth];
  for (Index j = 0; j < kWidth; ++j) tile[j] = load(source + j * from.stride);
  xsimd::transpose(tile, tile + kWidth);
  for (Index i = 0; i < kWidth; ++i, target += to.stride)
    (Adds ? tile[i] + load(target) : tile[i]).store_unaligned(target);
}

// The longer side is the outer loop, so each line is visited once.
template <bool Adds>
void transpose(ConstBlock from, Block to) {
  const bool is_tall = from.rows > from.cols;
  for (Index outer = 0; outer < (is_tall ? from.rows : from.cols); outer += kWidth) {
    for (Index inner = 0; inner < (is_tall ? from.cols : from.rows); inner += kWidth)
      transpose_tile<Adds>(from, is_tall ? outer : inner, is_tall ? inner : outer, to);
  }
}

// Substitutes a line of unknowns at a time, reading L once for all `Count` right-hand sides.
template <Index Count>
void forward_tile(Triangle l, double* b, Index b_stride) {
  for (Index top = 0; top < l.size; top += kLine) {
    const double* strip = l.data + top * l.stride;
    double x[Count][kLine];
    for (Index r = 0; r < Count; ++r) {
      for (Index i = 0; i < kLine; ++i) {
        double sum = b[r * b_stride + top + i];
        for (Index c = 0; c < i; ++c) sum -= strip[top + i + c * l.stride] * x[r][c];
        x[r][i] = b[r * b_stride + top + i] = sum * l.inverse_diagonal[top + i];
      }
    }
    for (Index i = top + kLine; i < l.size; i += kWidth) {
      Doubles sums[Count];
      for (Index r = 0; r < Count; ++r) sums[r] = load(b + r * b_stride + i);
      for (Index c = 0; c < kLine; ++c) {
        const Doubles entries = load(strip + i + c * l.stride);
        for (Index r = 0; r < Count; ++r) sums[r] = xsimd::fnma(entries, Doubles(x[r][c]), sums[r]);
      }
      for (Index r = 0; r < Count; ++r) sums[r].store_unaligned(b + r * b_stride + i);
    }
  }
}

inline void forward(Triangle l, Block b) {
  for (Index r = 0; r < b.cols; r += 4) {
    constexpr decltype(&forward_tile<1>) kTiles[] = {forward_tile<1>, forward_tile<2>,
                                                     forward_tile<3>, forward_tile<4>};
    kTiles[least(4, b.cols - r) - 1](l, b.data + r * b.stride, b.stride);
  }
}

inline void backward(Triangle l, double* b) {
  for (Index top = (l.size + kLine - 1) / kLine * kLine - kLine; top >= 0; top -= kLine) {
    const double* strip = l.data + top * l.stride;
    Doubles sums[kLine];
    for (Doubles& sum : sums) sum = 0.0;
    for (Index i = top + kLine; i < l.size; i += kWidth) {
      const Doubles known = load(b + i);
      for (Index c = 0; c < kLine; ++c) {
        sums[c] = xsimd::fma(load(strip + i + c * l.stride), known, sums[c]);
      }
    }
    double x[kLine];
    for (Index c = 0; c < kLine; c += kWidth) {
      (load(b + top + c) - xsimd::haddp(sums + c)).store_unaligned(x + c);
    }
    for (Index c = kLine - 1; c >= 0; --c) {
      for (Index i = kLine - 1; i > c; --i) x[c] -= strip[top + i + c * l.stride] * x[i];
      b[top + c] = x[c] *= l.inverse_diagonal[top + c];
    }
  }
}

inline void rotate(double c, double s, double* x, double* w, Index size) {
  for (Index i = 0; i < size; i += kWidth) {
    const Doubles first = load(x + i);
    const Doubles second = load(w + i);
    (c * first + s * second).store_unaligned(x + i);
    (c * second - s * first).store_unaligned(w + i);
  }
}

}  // namespace regfast::REGFAST_ISA
