#include "matrix/row_pass.hpp"

#include <algorithm>
#include <bit>

#include "linalg/products.hpp"
#include "matrix/matrix.hpp"

namespace regfast {
namespace {

// More runs serve more threads. Their partial sums take at most this share of the size of X.
constexpr Index kMostRuns = 32;
constexpr Index kEntriesPerPartialSum = 32;
// A packed panel stays in the L2 cache, and has enough rows to repay a visit to the partial sums.
constexpr Index kPanelValues = 1 << 16;
constexpr Index kLeastPanelRows = 96;
constexpr Index kMostPanelRows = 256;

class PackedPass final : public RowPass {
 public:
  PackedPass(const Matrix& x, Indices rows, Vector origin)
      : RowPass(x, std::move(rows), std::move(origin),
                std::clamp(kPanelValues / x.cols(), kLeastPanelRows, kMostPanelRows) /
                    kCombinedRows * kCombinedRows) {}

  void run(ConstBlock b, const RowFunction& f, Block out) const override {
    const Indices all = all_indices(b.rows);
    const Array partial(b.rows, count_runs(b.cols) * b.cols, 0.0);
    for_runs(b.cols, [&](Index run) {
      return [&, run, packed = PackedColumns(x(), *this, all, b),
              v = Array(panel_rows(), b.cols)](Index k) mutable {
        v.rows = std::ssize(panel(k));
        packed.load(k);
        f(k, [&](Block product) { packed.add_product(product); }, v);
        packed.add_correlations(v, partial.columns(run * b.cols, b.cols));
      };
    });
    fill(out, 0);
    for (Index first = 0; first < partial.cols; first += b.cols)
      add_scaled(1, partial.columns(first, b.cols), out);
  }
};

}  // namespace

Index RowPass::count_runs(Index vectors) const {
  const Index affordable = x_.entries() / (x_.cols() * vectors * kEntriesPerPartialSum);
  const auto even =
      std::bit_floor(static_cast<std::size_t>(std::clamp<Index>(affordable, 2, kMostRuns)));
  return std::min(static_cast<Index>(even), panels());
}

double RowPass::cost_of(Index vectors) const {
  return (x_.pass_cost() + real(vectors) * x_.vector_cost()) * real(std::ssize(rows_)) /
         real(x_.rows());
}

PackedColumns::PackedColumns(const Matrix& x, const RowPass& pass, IndexSpan columns, ConstBlock b)
    : x_(x),
      pass_(pass),
      columns_(columns),
      b_(b),
      ones_(pass.panel_rows(), 1.0),
      values_(pass.panel_rows(), b.rows) {}

void PackedColumns::load(Index panel) {
  values_.rows = std::ssize(pass_.panel(panel));
  x_.pack_columns(pass_.panel(panel), ones_.data(), columns_, pass_.origin().data(), values_);
}

void PackedColumns::add_product(Block out) const {
  if (b_.rows > 0) kernels().add_combinations(values_, b_, out);
}

void PackedColumns::add_correlations(Block v, Block sums) const {
  if (b_.rows == 0) return;
  const Index padded = whole_lines(v.rows);
  fill(v.part(v.rows, 0, padded - v.rows, v.cols), 0);
  kernels().add_products(values_.part(0, 0, padded, values_.cols), v, v.cols, sums);
}

std::unique_ptr<RowPass> Matrix::row_pass(Indices rows, Vector origin) const {
  return std::make_unique<PackedPass>(*this, std::move(rows), std::move(origin));
}

}  // namespace regfast
