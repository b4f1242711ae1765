#include "ridge/basis.hpp"

#include <algorithm>
#include <cmath>

#include "core/run.hpp"
#include "linalg/kernels.hpp"
#include "linalg/lapack.hpp"
#include "linalg/products.hpp"

namespace regfast::ridge {
namespace {

// What is left of a unit column below this is rounding.
constexpr double kRankThreshold = 500 * kEpsilon;
// To break ties, an unpenalised column counts as this much of the least penalty.
constexpr double kTieBreak = 1e-24;

// The pivoted columns are [B, B T], so the fit depends only on t = b_B + T b_N. Returns the matrix
// E that takes t to the coefficients which minimise |roots * b| among those with that t.
Array least_penalty_map(ConstBlock r, const Vector& roots) {
  const Index rank = r.rows;
  const Index extra = r.cols - rank;
  Array map(r.cols, rank, 0.0);
  for (Index j = 0; j < rank; ++j) map(j, j) = 1;
  if (extra == 0 || rank == 0) return map;

  const Array t = copy_of(r.columns(rank, extra));
  lapack::divide_left(r.columns(0, rank), t);
  for (Index c = 0; c < extra; ++c) {  // Mixed units could magnify a rounded zero without limit.
    std::replace_if(
        t.column(c), t.column(c) + rank, [](double x) { return std::abs(x) < kRankThreshold; },
        0.0);
  }
  // b_N is the least-squares solution of [roots_N; roots_B T] b_N = [0; roots_B t].
  const Block basic = map.part(0, 0, rank, rank);
  const Block others = map.part(rank, 0, extra, rank);
  const Array triangle(extra, extra, 0.0);
  for (Index c = 0; c < extra; ++c) triangle(c, c) = roots[rank + c];
  const Array rows = copy_of(t);
  const Array bottom = copy_of(basic);
  scale_rows(rows, roots.data());
  scale_rows(bottom, roots.data());
  lapack::fold_rows(triangle, others, rows, bottom);
  lapack::divide_left(triangle, others);
  lapack::multiply(lapack::plain(t), lapack::plain(others), basic, 1, -1);
  return map;
}

}  // namespace

Basis orthogonal_basis(Array a, Array y, const Vector& penalties, double alpha) {
  const Index p = a.cols;
  Vector scales(p);
  for (Index j = 0; j < p; ++j) {
    const double norm = std::sqrt(dot(a.column(j), a.column(j), a.rows));
    scales[j] = norm > 0 ? 1 / norm : 1;
    for (Index i = 0; i < a.rows; ++i) a(i, j) *= scales[j];
  }
  const Indices order = lapack::pivoted_qr(a, y);
  checkpoint();
  Index rank = 0;
  while (rank < std::min(a.rows, p) && std::abs(a(rank, rank)) > kRankThreshold) ++rank;

  double least = kInfinity;
  for (const double penalty : penalties) least = penalty > 0 ? std::min(least, penalty) : least;
  const double tie_break = std::isinf(least) ? 1 : kTieBreak * least;
  Vector roots(p);
  for (Index k = 0; k < p; ++k)
    roots[k] = std::sqrt(std::max(penalties[order[k]], tie_break)) * scales[order[k]];
  const Array map = least_penalty_map(a.part(0, 0, rank, p), roots);

  Basis basis{Array(p, rank), copy_of(y.part(0, 0, rank, y.cols))};
  const Block triangle = a.part(0, 0, rank, rank);
  if (alpha > 0) {
    for (Index k = 0; k < p; ++k)
      roots[k] = std::sqrt(alpha) * std::sqrt(penalties[order[k]]) * scales[order[k]];
    const Array rows = copy_of(map);
    scale_rows(rows, roots.data());
    lapack::fold_rows(triangle, basis.targets, rows, Array(p, y.cols, 0.0));
    checkpoint();
  }
  lapack::divide_right(map, triangle);
  for (Index c = 0; c < rank; ++c) {
    for (Index k = 0; k < p; ++k) basis.vectors(order[k], c) = map(k, c) * scales[order[k]];
  }
  return basis;
}

}  // namespace regfast::ridge
