// The loss of a GLM and its slopes at several points, in one read of X.
#include <algorithm>

#include "glm/coupled.hpp"
#include "glm/glm.hpp"
#include "linalg/kernels.hpp"
#include "linalg/products.hpp"

namespace regfast {

std::vector<Sums> Glm::slopes_at(ConstBlock points) const {
  if (!loss().is_row_wise()) return coupled_slopes_at(*this, points);
  const Index p = x.cols();
  const Index vectors = points.cols * predictors;
  const Array b(p, vectors);
  Vector intercepts(vectors, 0.0);
  for (Index v = 0; v < vectors; ++v) {
    const double* point = points.column(v / predictors);
    std::copy_n(point + v % predictors * p, p, b.column(v));
    if (fit_intercept) intercepts[v] = point[first_intercept() + v % predictors];
  }

  // For each panel and point: the loss, and each predictor's slope and total curvature.
  const RowPass& pass = pass_.get([&] { return x.row_pass(weights.positive_rows(), origins()); });
  const Index each = 1 + 2 * predictors;
  const Array by_panel(each * points.cols, pass.panels(), 0.0);
  const Array slopes(p, vectors);
  const auto visit = [&](Index panel, const RowPass::AddProduct& add_product, Block row_slopes) {
    const ChosenRows rows(response, weights, pass.panel(panel));
    const Array eta(row_slopes.rows, vectors);
    for (Index v = 0; v < vectors; ++v) {
      std::fill_n(eta.column(v), eta.stride, intercepts[v]);
      if (rows.offsets.cols > 0)
        axpy(1, rows.offsets.column(v % predictors), eta.rows, eta.column(v));
    }
    add_product(eta);
    const Array curvatures(eta.rows, predictors);
    for (Index c = 0; c < points.cols; ++c) {
      double* sums = by_panel.column(panel) + c * each;
      const Block own = row_slopes.columns(c * predictors, predictors);
      sums[0] = loss().evaluate(rows.responses(), eta.columns(c * predictors, predictors),
                                {own, curvatures});
      for (Index k = 0; k < predictors; ++k) sums[1 + k] = sum(own.column(k), own.rows);
      add_curvatures(rows.weights.data(), curvatures, sums + 1 + predictors);
    }
  };
  pass.run(b, visit, slopes);

  std::vector<Sums> all(points.cols);
  for (Index c = 0; c < points.cols; ++c) {
    Vector totals(each);
    for (Index r = 0; r < each; ++r) {
      CompensatedSum total;
      for (Index panel = 0; panel < by_panel.cols; ++panel) total += by_panel(c * each + r, panel);
      totals[r] = total.value;
    }
    Sums& sums = all[c];
    sums.loss = totals[0];
    sums.curvatures.assign(totals.end() - predictors, totals.end());
    sums.slopes.resize(size());
    copy(slopes.columns(c * predictors, predictors), {sums.slopes.data(), p, predictors, p});
    std::copy_n(&totals[1], size() - first_intercept(), sums.slopes.begin() + first_intercept());
  }
  return all;
}

}  // namespace regfast
