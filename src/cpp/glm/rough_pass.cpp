#include "glm/rough_pass.hpp"

#include <algorithm>
#include <cmath>

#include "data/single_pass.hpp"
#include "linalg/products.hpp"

namespace regfast {
namespace {

// Single precision needs the columns about their means, whatever the model's origins.
std::unique_ptr<RowPass> quickest_pass(const Glm& glm, Indices rows) {
  if (!glm.x.is_dense()) return glm.x.row_pass(std::move(rows), glm.origins());
  Vector means(glm.x.cols());
  Vector sizes(glm.x.cols());
  for (Index j = 0; j < glm.x.cols(); ++j) {
    means[j] = glm.columns.mean(j);
    sizes[j] = std::sqrt(std::max(glm.columns.variance[j], 0.0));
  }
  return single_pass(glm.x, std::move(rows), std::move(means), sizes);
}

}  // namespace

RoughPass::RoughPass(const Glm& glm, Indices rows)
    : glm_(glm), pass_(quickest_pass(glm, std::move(rows))), origin_gaps_(pass_->origin()) {
  axpy(-1, glm.origin(), glm.x.cols(), origin_gaps_.data());
}

// The gaps go through the intercepts.
void RoughPass::run(const Vector& coefs, const RowPass::RowFunction& f, double unit,
                    Vector& out) const {
  const Index p = glm_.x.cols();
  const Index count = glm_.predictors;
  const ConstBlock b{coefs.data(), p, count, p};
  Vector levels(count);
  for (Index k = 0; k < count; ++k) {
    levels[k] = dot(origin_gaps_.data(), b.column(k), p) +
                (glm_.fit_intercept ? coefs[glm_.first_intercept() + k] : 0);
  }

  const Array sums(pass_->panels(), count);
  const Array products(p, count);
  const auto visit = [&](Index panel, const RowPass::AddProduct& add_product, Block v) {
    const auto add_predictors = [&](Block eta) {
      add_product(eta);
      for (Index k = 0; k < count; ++k) {
        for (Index r = 0; r < eta.rows; ++r) eta(r, k) += levels[k];
      }
    };
    f(panel, add_predictors, v);
    for (Index k = 0; k < count; ++k) sums(panel, k) = sum(v.column(k), v.rows);
  };
  pass_->run(b, visit, products);

  for (Index k = 0; k < count; ++k) {
    const double total = unit * sum(sums.column(k), sums.rows);
    axpy(unit, products.column(k), p, &out[k * p]);
    axpy(total, origin_gaps_.data(), p, &out[k * p]);
    if (glm_.fit_intercept) out[glm_.first_intercept() + k] += total;
  }
}

// v is scaled to move the predictors by about one.
Vector RoughPass::hessian_times(const RowCurvature& curvature, Vector v) const {
  double squares = 0;
  for (Index j = 0; j < glm_.size(); ++j) squares += v[j] == 0 ? 0 : square(v[j]) * glm_.spread(j);
  Vector product(v.size(), 0.0);
  if (!std::isnormal(squares)) return product;
  const double unit = std::sqrt(squares);
  for (double& value : v) value /= unit;
  const auto apply = [&](Index panel, const RowPass::AddProduct& add_predictors, Block image) {
    fill(image, 0);
    add_predictors(image);
    curvature.apply_to_rows(panel * pass_->panel_rows(), image);
  };
  run(v, apply, unit, product);
  return product;
}

}  // namespace regfast
