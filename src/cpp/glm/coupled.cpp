#include "glm/coupled.hpp"

#include <algorithm>

#include "core/cost.hpp"
#include "core/run.hpp"
#include "linalg/kernels.hpp"
#include "linalg/products.hpp"

namespace regfast {
namespace {

// Vectors in a block: more of them read X less often, and take more memory.
Index block_width(const Glm& glm) {
  constexpr Index kEntries = 1 << 21;
  return std::clamp<Index>(kEntries / glm.rows(), kLine, 8 * kLine);
}

// out = Z'V
void correlate(const Glm& glm, ConstBlock v, Block out) {
  const Index p = glm.x.cols();
  glm.x.correlate(glm.origin(), v, out.part(0, 0, p, out.cols));
  for (Index c = 0; glm.fit_intercept && c < v.cols; ++c) out(p, c) = sum(v.column(c), v.rows);
}

}  // namespace

void coupled_hessian(const Glm& glm, const Curvature& curvature, Block out) {
  const Index width = block_width(glm);
  for (Index first = 0; first < glm.size(); first += width) {
    checkpoint();
    const Array images(glm.rows(), std::min(width, glm.size() - first), 0.0);
    parallel_for(images.cols, real(images.rows * images.cols) * cost::kLoss, [&](Index c) {
      glm.column(first + c).add_to(1, images.columns(c, 1));
      curvature.apply(images.columns(c, 1));
    });
    correlate(glm, images, out.columns(first, images.cols));
  }
  mirror_lower(out);
  for (Index j = 0; j < out.cols; ++j) out(j, j) = std::max(out(j, j), 0.0);
}

double coupled_hessian_cost(const Glm& glm) {
  const double size = real(glm.size());
  return size * real(glm.rows()) * cost::kLoss +
         (glm.x.is_dense() ? 2 * glm.x.gram_cost() : size * glm.x.pass_cost());
}

std::vector<Sums> coupled_slopes_at(const Glm& glm, ConstBlock points) {
  const Index n = glm.rows();
  const Index p = glm.x.cols();
  std::vector<Sums> all(points.cols);
  const Array vectors(n, points.cols, 0.0);  // the predictors, and then the slopes in them
  glm.x.add_product(glm.origin(), points.part(0, 0, p, points.cols), vectors);
  parallel_for(points.cols, 2 * real(n * points.cols) * cost::kLoss, [&](Index c) {
    Array eta(n, 1, glm.fit_intercept ? points(p, c) : 0);
    add_scaled(1, vectors.columns(c, 1), eta);
    const Evaluation at = glm.evaluate(std::move(eta));
    copy(at.slopes, vectors.columns(c, 1));
    all[c] = {at.loss, {}, {sum(at.curvatures.data, n)}};
  });
  const Array slopes(glm.size(), points.cols);
  correlate(glm, vectors, slopes);
  for (Index c = 0; c < points.cols; ++c)
    all[c].slopes.assign(slopes.column(c), slopes.column(c) + slopes.rows);
  return all;
}

}  // namespace regfast
