// Products of any storage with a block of vectors: by BLAS on packed tiles if it is dense, and
// otherwise vector by vector.
#include <algorithm>

#include "core/run.hpp"
#include "linalg/lapack.hpp"
#include "linalg/products.hpp"
#include "matrix/matrix.hpp"

namespace regfast {
namespace {

using lapack::plain;

// A packed tile stays in the L2 cache. It is deep along the side that is summed over, and narrow
// along the other, whose pieces are the tasks.
constexpr Index kTileDepth = 384;
constexpr Index kTileWidth = 128;
// With fewer pieces than this, the sums are split too. Each part then needs its own copy of the
// small result.
constexpr Index kLeastTasks = 16;
// The vectors that repay packing. A matrix that stays in cache is cheap to read again.
constexpr Index kLeastVectors = 6;
constexpr Index kLeastVectorsIfCached = 24;
// Columns in one task of a product of chosen columns.
constexpr Index kCrossColumns = 64;

bool repays_packing(const Matrix& x, Index vectors) {
  return x.is_dense() &&
         vectors >= (x.entries() > cost::kCachedEntries ? kLeastVectors : kLeastVectorsIfCached);
}

// out += X in, or out += X'in.
void add_by_tiles(const Matrix& x, bool is_transposed, const double* origin, ConstBlock in,
                  Block out) {
  if (out.rows == 0) return;
  const Index pieces = ceil_div(out.rows, kTileWidth);
  const Index layers = ceil_div(in.rows, kTileDepth);
  const Index parts = std::max<Index>(std::min(kLeastTasks / pieces, layers / 2), 1);
  const Array others(out.rows, (parts - 1) * out.cols, 0.0);
  const Indices rows = all_indices(x.rows());
  const Vector ones(kTileDepth, 1.0);
  const double work = x.pass_cost() + real(x.entries()) * real(in.cols) * cost::kBlocked;
  parallel_for(pieces * parts, work, [&](Index task) {
    const Index part = task / pieces;
    const Index first = task % pieces * kTileWidth;
    const Index width = std::min(kTileWidth, out.rows - first);
    const Block sums = part == 0 ? out : others.columns((part - 1) * out.cols, out.cols);
    const Array buffer = is_transposed ? Array(kTileDepth, width) : Array(width, kTileDepth);
    for (Index layer = part * layers / parts; layer < (part + 1) * layers / parts; ++layer) {
      const Index top = layer * kTileDepth;
      const Index depth = std::min(kTileDepth, in.rows - top);
      const Block tile = is_transposed ? buffer.part(0, 0, depth, width) : buffer.columns(0, depth);
      x.pack(IndexSpan(rows).subspan(is_transposed ? top : first), ones.data(),
             is_transposed ? first : top, origin, tile);
      lapack::multiply({tile, is_transposed}, plain(in.part(top, 0, depth, in.cols)),
                       sums.part(first, 0, width, out.cols), 1);
      checkpoint();
    }
  });
  for (Index first = 0; first < others.cols; first += out.cols)
    add_scaled(1, others.columns(first, out.cols), out);
}

}  // namespace

void Matrix::add_product(const double* origin, ConstBlock b, Block out) const {
  if (repays_packing(*this, b.cols)) {
    add_by_tiles(*this, false, origin, b, out);
    return;
  }
  parallel_for(b.cols, pass_cost() * real(b.cols),
               [&](Index c) { add_all(origin, b.column(c), out.column(c)); });
}

void Matrix::correlate(const double* origin, ConstBlock v, Block out) const {
  if (repays_packing(*this, v.cols)) {
    fill(out, 0);
    add_by_tiles(*this, true, origin, v, out);
    return;
  }
  parallel_for(v.cols, pass_cost() * real(v.cols),
               [&](Index c) { all_dots(origin, v.column(c), out.column(c)); });
}

void Matrix::cross_by_panels(IndexSpan columns, const double* origin, const Weights& weights,
                             Block out) const {
  const IndexSpan added = columns.last(out.cols);
  if (out.cols < kLeastVectors) {
    Vector v(rows());
    for (Index c = 0; c < out.cols; ++c) {
      std::ranges::fill(v, 0.0);
      add_weighted(added[c], origin[added[c]], 1, weights, v.data());
      dots(columns, origin, v.data(), out.column(c));
    }
    return;
  }
  fill(out, 0);
  const Index depth = std::min(rows(), kPanelRows);
  const Indices counting = all_indices(depth);
  const Vector ones(depth, 1.0);
  const Array right(depth, out.cols);
  for (Index top = 0; top < rows(); top += depth) {
    const Index height = std::min(depth, rows() - top);
    pack_each(added, origin, top, counting, &weights.values[top],
              right.part(0, 0, height, out.cols));
    const double work = real(height * out.rows) * (cost::kCached + real(out.cols) * cost::kBlocked);
    parallel_ranges(out.rows, kCrossColumns, work, [&](Index first, Index count) {
      const Array left(height, count);
      pack_each(columns.subspan(first), origin, top, counting, ones.data(), left);
      add_products(left, right, Part::whole, out.part(first, 0, count, out.cols));
    });
    checkpoint();
  }
}

void Matrix::pack_each(IndexSpan columns, const double* origin, Index top, IndexSpan counting,
                       const double* scales, Block out) const {
  Indices chosen(out.rows);
  std::ranges::transform(counting.first(out.rows), chosen.begin(),
                         [=](Index i) { return top + i; });
  pack_columns(chosen, scales, columns, origin, out);
}

void Matrix::pack_singles(IndexSpan rows, const double* origin, const double* scales,
                          SinglePanel out) const {
  const Vector ones(out.count, 1.0);
  const Array buffer(out.count, 2 * kLine);
  for (Index first = 0; first < cols(); first += buffer.cols) {
    const Block tile = buffer.columns(0, std::min(buffer.cols, cols() - first));
    pack(rows, ones.data(), first, origin, tile);
    for (Index r = 0; r < out.count; ++r) {
      float* to = out.data + r * out.stride + first;
      for (Index c = 0; c < tile.cols; ++c)
        to[c] = static_cast<float>(tile(r, c) * scales[first + c]);
    }
  }
}

void Matrix::project(IndexSpan rows, IndexSpan columns, const double* origin, ConstBlock b,
                     Block out) const {
  fill(out, 0);
  const Vector ones(out.cols, 1.0);
  const Array panel(out.cols, std::min(b.rows, kTileDepth / 2));
  for (Index first = 0; first < b.rows; first += panel.cols) {
    const Block tile = panel.columns(0, std::min(panel.cols, b.rows - first));
    pack_columns(rows, ones.data(), columns.subspan(first), origin, tile);
    lapack::multiply(lapack::transposed(b.part(first, 0, tile.cols, b.cols)),
                     lapack::transposed(tile), out, 1);
    checkpoint();
  }
}

}  // namespace regfast
