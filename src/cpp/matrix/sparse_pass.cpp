#include "matrix/sparse_pass.hpp"

#include <algorithm>
#include <utility>

#include "linalg/interleaved.hpp"
#include "linalg/products.hpp"
#include "matrix/matrix.hpp"

namespace regfast {
namespace {

constexpr Index kSparsePanelRows = 256;

// The few columns with an origin of their own are nearly full, and are packed.
template <class T>
class SparsePass final : public RowPass {
 public:
  SparsePass(const Matrix& x, const Compressed<T>& transposed, Indices rows, Vector origin)
      : RowPass(x, std::move(rows), std::move(origin), kSparsePanelRows), transposed_(transposed) {
    for (Index j = 0; j < x.cols(); ++j) {
      if (this->origin()[j] != 0) shifted_.push_back(j);
    }
  }

  void run(ConstBlock b, const RowFunction& f, Block out) const override {
    const Interleaved coefs(b);
    const Array packed_b(std::ssize(shifted_), b.cols);
    for (Index s = 0; s < packed_b.rows; ++s) {
      for (Index c = 0; c < b.cols; ++c) packed_b(s, c) = std::exchange(coefs(c, shifted_[s]), 0);
    }

    std::vector<Interleaved> sums(count_runs(b.cols));
    const Array packed_sums(packed_b.rows, std::ssize(sums) * b.cols, 0.0);
    for_runs(b.cols, [&](Index run) {
      sums[run] = Interleaved(b.rows, b.cols);
      return [&, run, packed = PackedColumns(x(), *this, shifted_, packed_b),
              v = Array(panel_rows(), b.cols), lanes = Interleaved(panel_rows(), b.cols),
              limits = std::vector<std::int64_t>(2 * panel_rows())](Index k) mutable {
        const SparseStrip<T> rows = strip(panel(k), limits);
        v.rows = lanes.cols = std::ssize(panel(k));
        packed.load(k);
        const auto add_product = [&](Block product) {
          kernels().on<T>().gather(rows, coefs, lanes);
          lanes.add_to(product);
          packed.add_product(product);
        };
        f(k, add_product, v);
        transpose(v, lanes);
        kernels().on<T>().scatter(rows, lanes, sums[run]);
        packed.add_correlations(v, packed_sums.columns(run * b.cols, b.cols));
      };
    });

    for (Index run = 1; run < std::ssize(sums); ++run) {
      axpy(1, sums[run].data, coefs.rows * coefs.cols, sums[0].data);
      add_scaled(1, packed_sums.columns(run * b.cols, b.cols), packed_sums);
    }
    transpose(sums[0].part(0, 0, b.cols, b.rows), out);
    for (Index s = 0; s < packed_b.rows; ++s) {
      for (Index c = 0; c < b.cols; ++c) out(shifted_[s], c) = packed_sums(s, c);
    }
  }

 private:
  SparseStrip<T> strip(IndexSpan rows, std::vector<std::int64_t>& limits) const {
    std::int64_t* ends = &limits[rows.size()];
    for (Index r = 0; r < std::ssize(rows); ++r) {
      limits[r] = transposed_.starts[rows[r]];
      ends[r] = transposed_.starts[rows[r] + 1];
    }
    return {transposed_.values, transposed_.indices, limits.data(), ends, 0};
  }

  const Compressed<T>& transposed_;
  Indices shifted_;
};

}  // namespace

template <class T>
std::unique_ptr<RowPass> sparse_pass(const Matrix& x, const Compressed<T>& transposed, Indices rows,
                                     Vector origin) {
  return std::make_unique<SparsePass<T>>(x, transposed, std::move(rows), std::move(origin));
}

template std::unique_ptr<RowPass> sparse_pass(const Matrix&, const Compressed<float>&, Indices,
                                              Vector);
template std::unique_ptr<RowPass> sparse_pass(const Matrix&, const Compressed<double>&, Indices,
                                              Vector);

}  // namespace regfast
