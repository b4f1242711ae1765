#include "quadratic/residual_form.hpp"

#include <algorithm>
#include <utility>

#include "linalg/kernels.hpp"

namespace regfast {
namespace {

// Fewer keep the bounds tighter. Chosen columns are priced as if cached, and so at under half.
constexpr double kPassesPerAnchor = 0.5;

}  // namespace

ResidualForm::ResidualForm(const CentredMatrix& matrix, Vector y, Vector curvatures,
                           int exact_screens)
    : Quadratic(std::move(curvatures),
                std::sqrt(weighted_squares(y.data(), matrix.weights.values))),
      a_(matrix),
      y_(std::move(y)),
      state_(a_.rows() + 1),
      inverse_weights_(a_.weights.values),
      exact_screens_(exact_screens),
      slopes_(whole_lines(size()), 0.0),
      cache_(size()) {
  for (double& weight : inverse_weights_) weight = std::isnormal(weight) ? 1 / weight : 0;
}

void ResidualForm::set(IndexSpan support, const double* coefs) {
  const Index n = a_.rows();
  const double* w = a_.weights.values.data();
  double* u = state_.data();
  std::fill_n(u, n, 0.0);
  a_.add(support, coefs, u);
  for (Index i = 0; i < n; ++i) u[i] = w[i] * (y_[i] - u[i]);
  residual_sum() = a_.is_centred ? std::reduce(u, u + n) : 0;
  has_all_slopes_ = false;
  support_cost_ = a_.x.columns_cost(support);
}

void ResidualForm::move(Index j, double step) {
  a_.x.add_weighted(j, a_.origin[j], -step, a_.weights, state_.data());
  residual_sum() -= step * a_.shift[j];
  has_all_slopes_ = false;
}

std::span<double> ResidualForm::state() {
  has_all_slopes_ = false;
  return state_;
}

double ResidualForm::loss() {
  return std::max(weighted_squares(state_.data(), inverse_weights_) - square(residual_sum()), 0.0) /
         2;
}

double ResidualForm::slope(Index j) {
  return a_.x.dot(j, a_.origin[j], state_.data()) - a_.shift[j] * residual_sum();
}

void ResidualForm::slopes(IndexSpan columns, double* out) {
  if (has_all_slopes_) {
    std::ranges::transform(columns, out, [&](Index j) { return slopes_[j]; });
  } else {
    a_.dots(columns, state_.data(), residual_sum(), out);
    screening_cost_ += a_.x.columns_cost(columns);
  }
}

// The bounds are in proportion to the vector that is estimated. So that is the residual less a
// multiple of an *anchor*, an earlier one whose slopes are known exactly. A new anchor is taken
// once the columns that the bounds failed to clear have cost a pass.
SlopeBounds ResidualForm::slope_bounds() {
  const Index n = a_.rows();
  screening_cost_ = std::max(screening_cost_ - support_cost_, 0.0);
  if (exact_screens_ <= 0 && screening_cost_ < kPassesPerAnchor * a_.x.pass_cost()) {
    Vector change(state_.begin(), state_.begin() + n);
    const double length = dot(anchor_, anchor_);
    const double share = length > 0 ? dot(anchor_, change) / length : 0;
    axpy(-share, anchor_, change);
    if (const auto uncertainty = a_.x.estimate_dots(a_.origin, change.data(), slopes_.data())) {
      has_all_slopes_ = false;
      axpy(share, anchor_slopes_, slopes_);
      return {slopes_.data(), *uncertainty};  // The residual's sum is mere rounding after `set`.
    }
  }
  if (--exact_screens_ <= 0) {
    anchor_.assign(state_.begin(), state_.begin() + n);
    anchor_slopes_ = all_slopes();
  }
  screening_cost_ = 0;
  return exact_slope_bounds();
}

const Vector& ResidualForm::all_slopes() {
  if (has_all_slopes_) return slopes_;
  a_.x.all_dots(a_.origin, state_.data(), slopes_.data());
  for (Index j = 0; j < size(); ++j) slopes_[j] -= a_.shift[j] * residual_sum();
  has_all_slopes_ = true;
  return slopes_;
}

HessianView ResidualForm::hessian(IndexSpan columns) {
  return cache_.view(columns, [&](IndexSpan known, Block entries) {
    if (std::exchange(memo_evictions_, cache_.evictions()) != cache_.evictions()) memo_.columns = 0;
    a_.cross(known, memo_, entries);
  });
}

double ResidualForm::hessian_cost(IndexSpan columns) const {
  const auto reading = cache_.reading(columns, [&](Index j) { return a_.x.column_cost(j); });
  return a_.x.cross_cost(reading.known, reading.added, std::ssize(columns), reading.count);
}

}  // namespace regfast
