#include "matrix/compressed.hpp"

#include <algorithm>
#include <array>

#include "core/cost.hpp"
#include "linalg/interleaved.hpp"
#include "linalg/products.hpp"

namespace regfast {
namespace {

// The rows of `in` are taken in bands, each copied so that a row's values lie side by side. A band
// of this many values stays in the L2 cache.
constexpr Index kBandValues = 1 << 16;
// But every band starts on every column, so it is deep enough to give one this many entries.
constexpr double kBandEntries = 128;
// Columns whose products are transposed into `out` together, to write whole cache lines.
constexpr Index kStrip = 4 * kLine;

// Fills `band` with the transpose of `in`, padded with zeros.
void interleave(ConstBlock in, const double* skipped, Block band) {
  constexpr Index kTaskRows = 256;
  const double work = 2 * real(band.rows * band.cols) * cost::kStreamed;
  parallel_ranges(in.rows, kTaskRows, work, [&](Index top, Index height) {
    std::fill_n(band.column(top), height * band.stride, 0.0);
    transpose(in.part(top, 0, height, in.cols), band.columns(top, height));
    for (Index i = top; skipped != nullptr && i < top + height; ++i) {
      if (skipped[i] != 0) std::fill_n(band.column(i), band.rows, 0.0);
    }
  });
}

// The first entry of column j, from k on, that lies in row `bottom` or below.
template <class T>
Index band_end(const Compressed<T>& x, Index j, Index k, Index bottom) {
  constexpr Index kStride = 16;  // indices in a cache line
  const Index end = x.starts[j + 1];
  while (k + kStride < end && x.indices[k + kStride] < bottom) k += kStride;
  return k + std::count_if(x.indices + k, x.indices + std::min(k + kStride, end),
                           [&](Index i) { return i < bottom; });
}

}  // namespace

template <class T>
void Compressed<T>::add_transposed_product(ConstBlock in, const double* skipped, Block out) const {
  if (entries() == 0) return;
  const Index width = Interleaved::width_of(in.cols);
  const double deep_enough = kBandEntries * real(rows) * real(cols) / real(entries());
  const auto least_depth = static_cast<Index>(std::clamp(deep_enough, 1.0, real(rows)));
  const Index depth =
      ceil_div(rows, std::max<Index>(rows / std::max(kBandValues / width, least_depth), 1));
  const double work = (real(entries()) * real(depth) / real(rows) + real(cols * kLine)) *
                      (cost::kSparse + real(width) * cost::kCached);
  // Tasks keep to their own cache lines of `out`, unless the columns are too few.
  const Index grain = std::max(items_per_task(cols, work), std::min(kStrip, cols / kStrip));
  const auto gather = kernels().on_sparse<T>().gather;

  Vector interleaved(width * depth);
  std::vector<std::int64_t> cursors(starts, starts + (depth < rows ? cols : 0));
  for (Index top = 0; top < rows; top += depth) {
    checkpoint();
    const Block band{interleaved.data(), width, std::min(depth, rows - top), width};
    interleave(in.part(top, 0, band.cols, in.cols), skipped != nullptr ? skipped + top : nullptr,
               band);
    parallel_ranges(cols, grain, work, [&](Index first, Index count) {
      const Array buffer(width, std::min(kStrip, count));
      std::array<std::int64_t, kStrip> ends;
      for (Index left = first; left < first + count; left += kStrip) {
        const Block sums = buffer.columns(0, std::min(kStrip, first + count - left));
        if (cursors.empty()) {
          gather({values, indices, starts + left, starts + left + 1, 0}, band, sums);
        } else {
          for (Index j = 0; j < sums.cols; ++j)
            ends[j] = band_end(*this, left + j, cursors[left + j], top + depth);
          gather({values, indices, &cursors[left], ends.data(), top}, band, sums);
          std::copy_n(ends.begin(), sums.cols, &cursors[left]);
        }
        kernels().add_transposed(sums.part(0, 0, in.cols, sums.cols),
                                 out.part(left, 0, sums.cols, in.cols));
      }
    });
  }
}

template struct Compressed<float>;
template struct Compressed<double>;

}  // namespace regfast
