#include "matrix/sparse_rows.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "linalg/interleaved.hpp"
#include "linalg/products.hpp"
#include "matrix/matrix.hpp"

namespace regfast {
namespace {

constexpr Index kSparsePanelRows = 256;

template <class T>
void add_outer_products(SparseStrip<T> x, IndexSpan rows, const double* weights, Block sums) {
  for (Index r = 0; r < std::ssize(rows); ++r) {
    const double weight = weights[rows[r]];
    for (Index begin = x.begins[r], end = x.ends[r], k = begin; k < end; ++k) {
      const double scale = weight * x.values[k];
      double* own = sums.column(x.indices[k]);
      for (Index l = begin; l <= k; ++l) own[x.indices[l]] += scale * x.values[l];
    }
  }
}

// The few columns with an origin of their own are nearly full, and are packed with the dense ones.
template <class T>
class SparsePass final : public RowPass {
 public:
  SparsePass(const Matrix& x, RowReader<T> read, IndexSpan dense, Indices rows, Vector origin)
      : RowPass(x, std::move(rows), std::move(origin), kSparsePanelRows),
        read_(std::move(read)),
        packed_(packed_columns(dense, this->origin())) {}

  void run(ConstBlock b, const RowFunction& f, Block out) const override {
    const Interleaved coefs(b);
    const Array packed_b(std::ssize(packed_), b.cols);
    for (Index s = 0; s < packed_b.rows; ++s) {
      for (Index c = 0; c < b.cols; ++c) packed_b(s, c) = std::exchange(coefs(c, packed_[s]), 0);
    }

    std::vector<Interleaved> sums(count_runs(b.cols));
    const Array packed_sums(packed_b.rows, std::ssize(sums) * b.cols, 0.0);
    for_runs(b.cols, [&](Index run) {
      sums[run] = Interleaved(b.rows, b.cols);
      return [&, run, packed = PackedColumns(x(), *this, packed_, packed_b),
              v = Array(panel_rows(), b.cols), lanes = Interleaved(panel_rows(), b.cols),
              read = read_](Index k) mutable {
        const SparseStrip<T> rows = read(panel(k));
        v.rows = lanes.cols = std::ssize(panel(k));
        packed.load(k);
        const auto add_product = [&](Block product) {
          kernels().on_sparse<T>().gather(rows, coefs, lanes);
          lanes.add_to(product);
          packed.add_product(product);
        };
        f(k, add_product, v);
        transpose(v, lanes);
        kernels().on_sparse<T>().scatter(rows, lanes, sums[run]);
        packed.add_correlations(v, packed_sums.columns(run * b.cols, b.cols));
      };
    });

    for (Index run = 1; run < std::ssize(sums); ++run) {
      axpy(1, sums[run].data, coefs.rows * coefs.cols, sums[0].data);
      add_scaled(1, packed_sums.columns(run * b.cols, b.cols), packed_sums);
    }
    transpose(sums[0].part(0, 0, b.cols, b.rows), out);
    for (Index s = 0; s < packed_b.rows; ++s) {
      for (Index c = 0; c < b.cols; ++c) out(packed_[s], c) = packed_sums(s, c);
    }
  }

 private:
  RowReader<T> read_;
  Indices packed_;
};

}  // namespace

Indices packed_columns(IndexSpan dense, std::span<const double> origin) {
  Indices packed;
  auto next = dense.begin();
  for (Index j = 0; j < std::ssize(origin); ++j) {
    const bool is_dense = next != dense.end() && *next == j;
    if (is_dense) ++next;
    if (is_dense || origin[j] != 0) packed.push_back(j);
  }
  return packed;
}

template <class T>
std::unique_ptr<RowPass> sparse_pass(const Matrix& x, RowReader<T> read, IndexSpan dense,
                                     Indices rows, Vector origin) {
  return std::make_unique<SparsePass<T>>(x, std::move(read), dense, std::move(rows),
                                         std::move(origin));
}

bool sums_gram_by_rows(const Matrix& x) {
  return x.cols() * x.cols() <= std::min(4 * cost::kCachedEntries, x.entries() / 2);
}

// Threads take ranges of rows. Each sums a run of them at a time, lest rounding add up.
template <class T>
void outer_products(const RowReader<T>& reader, Index rows, Index entries, const double* weights,
                    Block out) {
  constexpr Index kMostRanges = 16;
  constexpr double kWorkPerMerge = 4;
  const Index p = out.cols;
  const double pairs = square(real(entries) / real(rows)) / 2 + 1;
  const Index run = std::max(kRun, static_cast<Index>(kWorkPerMerge * real(p * p) / 2 / pairs));
  const auto affordable =
      static_cast<std::size_t>(std::clamp<Index>(entries / (4 * p * p), 2, kMostRanges));
  std::vector<Array> totals(std::bit_floor(affordable));
  const Index ranges = std::ssize(totals);
  parallel_for(ranges, real(rows) * pairs * cost::kSparse, [&](Index range) {
    totals[range] = Array(p, p, 0.0);
    const Array sums(p, p, 0.0);
    const RowReader<T> read = reader;
    Indices panel;
    for (Index first = range * rows / ranges, end = (range + 1) * rows / ranges; first < end;
         first += run) {
      for (Index i = first, last = std::min(first + run, end); i < last;) {
        checkpoint();
        for (panel.clear(); i < last && std::ssize(panel) < kSparsePanelRows; ++i) {
          if (weights[i] != 0) panel.push_back(i);
        }
        if (!panel.empty()) add_outer_products(read(panel), panel, weights, sums);
      }
      for (Index j = 0; j < p; ++j) {
        axpy(1, sums.column(j), j + 1, totals[range].column(j));
        std::fill_n(sums.column(j), j + 1, 0.0);
      }
    }
  });
  fill(out, 0);
  for (const Array& total : totals) add_scaled(1, total, out);
}

template std::unique_ptr<RowPass> sparse_pass(const Matrix&, RowReader<float>, IndexSpan, Indices,
                                              Vector);
template std::unique_ptr<RowPass> sparse_pass(const Matrix&, RowReader<double>, IndexSpan, Indices,
                                              Vector);
template void outer_products(const RowReader<float>&, Index, Index, const double*, Block);
template void outer_products(const RowReader<double>&, Index, Index, const double*, Block);

}  // namespace regfast
