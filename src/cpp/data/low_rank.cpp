#include "data/low_rank.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "core/tuning.hpp"
#include "linalg/lapack.hpp"
#include "linalg/products.hpp"

namespace regfast {
namespace {

// Single precision resolves no direction, and no residual, below this share of a column's square.
constexpr double kLeastShare = 1e-5;

// Y R^-1, where R'R = Z'Y. Directions that are lost in rounding are left out.
Array normalised(ConstBlock y, ConstBlock z, double least_pivot) {
  const Array core = lapack::product(lapack::transposed(z), lapack::plain(y));
  const double trace = trace_of(core);
  if (!(trace > 0)) return {y.rows, 0};
  const auto [order, rank] = lapack::pivoted_cholesky(core, least_pivot * trace / real(core.cols));
  Array result(y.rows, rank);
  for (Index c = 0; c < rank; ++c) std::copy_n(y.column(order[c]), y.rows, result.column(c));
  lapack::divide_right(result, core.part(0, 0, rank, rank));
  return result;
}

Indices evenly_spaced(const Indices& rows, Index most) {
  Indices sample(std::min(most, std::ssize(rows)));
  for (Index k = 0; k < std::ssize(sample); ++k)
    sample[k] = rows[k * std::ssize(rows) / std::ssize(sample)];
  return sample;
}

// The weighted mean squares of the columns in some rows, whose weights sum to one.
Vector sample_squares(const Matrix& x, IndexSpan rows, const Vector& weights,
                      const Vector& origin) {
  constexpr Index kRows = 32;
  Vector squares(x.cols(), 0.0);
  const Array panel(kRows, x.cols());
  Vector roots(kRows);
  for (Index top = 0; top < std::ssize(rows); top += kRows) {
    const Index height = std::min(kRows, std::ssize(rows) - top);
    for (Index i = 0; i < height; ++i) roots[i] = std::sqrt(weights[top + i]);
    x.pack(rows.subspan(top), roots.data(), 0, origin.data(), panel.part(0, 0, height, x.cols()));
    for (Index j = 0; j < x.cols(); ++j)
      squares[j] +=
          std::transform_reduce(panel.column(j), panel.column(j) + height, panel.column(j), 0.0);
  }
  return squares;
}

}  // namespace

LowRankMoments low_rank_moments(const Matrix& x, const Weights& weights, const Vector& origin,
                                const Vector& mean_squares) {
  const Index p = x.cols();
  Vector sizes(p);
  Vector inverse_sizes(p);
  for (Index j = 0; j < p; ++j) {
    sizes[j] = std::sqrt(mean_squares[j]);
    inverse_sizes[j] = sizes[j] > 0 ? 1 / sizes[j] : 0;
  }
  const auto sample = single_pass(
      x, evenly_spaced(weights.positive_rows(), tuning::sampled_rows(p)), origin, sizes);
  Vector shares(sample->rows().size());
  std::ranges::transform(sample->rows(), shares.begin(),
                         [&](Index i) { return weights.values[i]; });
  shares = Weights::normalised(shares.data(), std::ssize(shares)).values;

  const auto correlate = [&](ConstBlock v) {
    const Array b = copy_of(v);
    scale_rows(b, inverse_sizes.data());
    Array product(p, v.cols);
    sample->run(
        b,
        [&](Index panel, const RowPass::AddProduct& add_product, Block weighted) {
          fill(weighted, 0);
          add_product(weighted);
          scale_rows(weighted, &shares[panel * sample->panel_rows()]);
        },
        product);
    scale_rows(product, inverse_sizes.data());
    return product;
  };
  Array basis(p, std::min({p, tuning::kPreconditionerRank, std::ssize(shares) / 4 + 1}));
  std::mt19937 bits;  // gives the same numbers every time
  for (Index c = 0; c < basis.cols; ++c) {
    for (Index j = 0; j < p; ++j) basis(j, c) = static_cast<double>(bits() % 1024) - 511.5;
  }
  const Array range = correlate(basis);
  basis = normalised(range, range, square(kLeastShare));
  LowRankMoments moments{
      basis.cols > 0 ? normalised(correlate(basis), basis, kLeastShare) : Array(p, 0),
      sample_squares(x, sample->rows(), shares, origin)};
  scale_rows(moments.factor, sizes.data());

  // A column that the sample has mostly missed, as it may a rare indicator, keeps what was missed.
  for (Index j = 0; j < p; ++j) {
    double& residual = moments.residual[j];
    const double missed = std::max(mean_squares[j] - 2 * residual, 0.0);
    for (Index c = 0; c < moments.factor.cols; ++c) residual -= square(moments.factor(j, c));
    residual = std::max(residual, kLeastShare * mean_squares[j]) + missed;
  }
  return moments;
}

}  // namespace regfast
