#include "glm/gradient.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "glm/gauge.hpp"
#include "linalg/kernels.hpp"
#include "linalg/products.hpp"

namespace regfast {
namespace {

Indices chosen(const Indices& rows, IndexSpan places) {
  Indices some(places.size());
  std::ranges::transform(places, some.begin(), [&](Index place) { return rows[place]; });
  return some;
}

}  // namespace

Gradient::Gradient(const Glm& glm, Indices rows, double slope_unit)
    : curvatures(glm.predictors, 0.0),
      glm_(glm),
      pass_(glm, std::move(rows)),
      slope_unit_(slope_unit),
      rows_(glm.response, glm.weights, pass_.by_panels().rows()),
      eta_(pass_.by_panels().panel_rows(), glm.predictors * pass_.by_panels().panels()),
      row_slopes_(eta_.rows, eta_.cols, 0.0),
      importances_(pass_.by_panels().rows().size(), 1.0) {}

Gradient::Gradient(const Glm& glm, const Evaluation& at, Vector slopes, double slope_unit)
    : Gradient(glm, glm.weights.positive_rows(), slope_unit) {
  loss = at.loss;
  this->slopes = std::move(slopes);
  glm.add_curvatures(glm.weights.values.data(), at.curvatures, curvatures.data());
  for (Index panel = 0; panel < pass_.by_panels().panels(); ++panel) {
    const IndexSpan rows = pass_.by_panels().panel(panel);
    const Block eta = on_panel(eta_, panel);
    const Block own_slopes = on_panel(row_slopes_, panel);
    for (Index k = 0; k < eta.cols; ++k) {
      for (Index r = 0; r < eta.rows; ++r) {
        eta(r, k) = at.eta(rows[r], k);
        own_slopes(r, k) = at.slopes(rows[r], k);
      }
    }
  }
}

// A null move gives the share of these rows, and the rest is the linear part.
Gradient::Gradient(const Gradient& whole, IndexSpan places)
    : Gradient(whole.glm_, chosen(whole.pass_.by_panels().rows(), places), whole.slope_unit_) {
  const Index height = eta_.rows;
  for (Index r = 0; r < rows(); ++r) {
    const Block from = whole.on_panel(whole.eta_, places[r] / height);
    copy(from.part(places[r] % height, 0, 1, from.cols),
         on_panel(eta_, r / height).part(r % height, 0, 1, from.cols));
  }
  slopes.assign(glm_.size(), 0.0);
  Vector no_move = slopes;
  advance(no_move);
  linear_loss_ = whole.loss - std::exchange(loss, whole.loss);
  linear_slopes_ = whole.slopes;
  axpy(-1, slopes.data(), glm_.size(), linear_slopes_.data());
  slopes = whole.slopes;
}

Block Gradient::on_panel(Block all, Index panel) const {
  return all.part(0, panel * glm_.predictors, std::ssize(pass_.by_panels().panel(panel)),
                  glm_.predictors);
}

void Gradient::advance(Vector& move) {
  pass_.round(move);
  const Array sums(glm_.predictors + 1, pass_.by_panels().panels(),
                   0.0);  // of the curvatures, and the loss
  const auto visit = [&](Index panel, const RowPass::AddProduct& add_predictors, Block changes) {
    add_predictors(on_panel(eta_, panel));
    evaluate(panel, changes, sums.column(panel));
  };
  pass_.run(move, visit, slope_unit_, slopes);
  Vector totals(sums.rows, 0.0);
  for (Index panel = 0; panel < sums.cols; ++panel)
    axpy(1, sums.column(panel), sums.rows, totals.data());
  centre_gauge(glm_, slopes.data());  // Only rounding gives a slope along it.
  curvatures.assign(totals.begin(), totals.end() - 1);
  linear_loss_ -= dot(linear_slopes_.data(), move.data(), std::ssize(linear_slopes_));
  loss = totals.back() + linear_loss_;
}

void Gradient::evaluate(Index panel, Block changes, double* sums) {
  const Block eta = on_panel(eta_, panel);
  const Index top = panel * pass_.by_panels().panel_rows();
  const Responses rows = rows_.responses().part(top, eta.rows);
  const Array row_curvatures(eta.rows, eta.cols);
  sums[eta.cols] = glm_.loss().evaluate(rows, eta, {changes, row_curvatures});
  glm_.add_curvatures(rows.weights, row_curvatures, sums);

  // The slopes of a softmax bound its curvature.
  double* importances = &importances_[top];
  const double curvature_share = glm_.loss().has_gauge() ? 0 : 1;
  for (Index r = 0; r < eta.rows; ++r) importances[r] = curvature_share * row_curvatures(r, 0);
  const double scale = 1 / slope_unit_;
  const Block last = on_panel(row_slopes_, panel);
  for (Index k = 0; k < eta.cols; ++k) {
    double* own = changes.column(k);
    for (Index r = 0; r < eta.rows; ++r) {
      importances[r] += std::abs(own[r]);
      own[r] = (own[r] - std::exchange(last(r, k), own[r])) * scale;
    }
  }
}

Indices Gradient::curved_rows(double share) const {
  const double least = share * std::reduce(importances_.begin(), importances_.end()) / real(rows());
  Indices places(rows());
  Index count = 0;
  for (Index r = 0; r < rows(); ++r) {
    places[count] = r;
    count += importances_[r] < least ? 0 : 1;
  }
  places.resize(count);
  return places;
}

}  // namespace regfast
