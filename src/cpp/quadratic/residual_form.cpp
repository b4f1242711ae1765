#include "quadratic/residual_form.hpp"

#include <algorithm>
#include <array>

#include "core/cost.hpp"
#include "core/run.hpp"
#include "linalg/kernels.hpp"

namespace regfast {
namespace {

double weighted_squares(const double* v, const Vector& weights) {
  const Shifted<double> column{v, 0};
  double sum = 0;
  double squares = 0;
  kernels().doubles.column_sums(&column, 1, weights.data(), std::ssize(weights), &sum, &squares);
  return squares;
}

}  // namespace

ResidualForm::ResidualForm(const CentredMatrix& matrix, Vector y, Vector curvatures,
                           int exact_surveys)
    : Quadratic(std::move(curvatures),
                std::sqrt(weighted_squares(y.data(), matrix.weights.values))),
      a_(matrix),
      y_(std::move(y)),
      state_(a_.rows() + 1),
      inverse_weights_(a_.weights.values),
      exact_surveys_(exact_surveys),
      surveyed_(whole_lines(size()), 0.0),
      slots_(size(), -1) {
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
  survey_is_exact_ = false;
}

void ResidualForm::move(Index j, double step) {
  a_.x.add_weighted(j, a_.origin[j], -step, a_.weights, state_.data());
  residual_sum() -= step * a_.shift[j];
  survey_is_exact_ = false;
}

std::span<double> ResidualForm::state() {
  survey_is_exact_ = false;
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
  if (survey_is_exact_) {
    std::ranges::transform(columns, out, [&](Index j) { return surveyed_[j]; });
  } else {
    a_.dots(columns, state_.data(), residual_sum(), out);
  }
}

Survey ResidualForm::survey() {
  if (exact_surveys_ > 0) {
    --exact_surveys_;
  } else if (const auto uncertainty =
                 a_.x.estimate_dots(a_.origin, state_.data(), surveyed_.data())) {
    survey_is_exact_ = false;
    return {surveyed_.data(), *uncertainty};  // The residual's sum is mere rounding after `set`.
  }
  return exact_survey();
}

const Vector& ResidualForm::all_slopes() {
  if (survey_is_exact_) return surveyed_;
  a_.x.all_dots(a_.origin, state_.data(), surveyed_.data());
  for (Index j = 0; j < size(); ++j) surveyed_[j] -= a_.shift[j] * residual_sum();
  survey_is_exact_ = true;
  return surveyed_;
}

HessianView ResidualForm::hessian(IndexSpan columns) {
  const auto is_new = [&](Index j) { return slots_[j] < 0; };
  const Index added = std::ranges::count_if(columns, is_new);
  if (added == 0) return {known_, slots_.data()};
  if (std::ssize(known_columns_) + added > known_.cols) {
    // Spare room saves recomputing columns that leave and return, but each slows every addition.
    const Index unwanted = std::ssize(known_columns_) + added - std::ssize(columns);
    keep_only(unwanted > std::ssize(columns) / 8 ? columns : known_columns_,
              std::ssize(columns) * 4 / 3 + 16);
  }
  for (const Index j : columns) {
    if (!is_new(j)) continue;
    slots_[j] = std::ssize(known_columns_);
    known_columns_.push_back(j);
  }
  const Index total = std::ssize(known_columns_);
  a_.cross(known_columns_, added, memo_, known_.part(0, 0, total, total));
  return {known_, slots_.data()};
}

void ResidualForm::keep_only(IndexSpan columns, Index capacity) {
  Indices kept;
  std::ranges::copy_if(columns, std::back_inserter(kept), [&](Index j) { return slots_[j] >= 0; });
  Array entries(capacity, capacity);
  const HessianView view{known_, slots_.data()};
  for (Index c = 0; c < std::ssize(kept); ++c) view.gather(kept[c], kept, entries.column(c));
  checkpoint();
  for (const Index j : known_columns_) slots_[j] = -1;
  for (Index c = 0; c < std::ssize(kept); ++c) slots_[kept[c]] = c;
  known_ = std::move(entries);
  if (kept != known_columns_) memo_.columns = 0;
  known_columns_ = std::move(kept);
}

double ResidualForm::hessian_cost(IndexSpan columns) const {
  std::array<double, 2> reading{};  // the known columns, and the new ones
  double added = 0;
  for (const Index j : columns) {
    const bool is_new = slots_[j] < 0;
    reading[is_new ? 1 : 0] += a_.x.column_cost(j);
    added += is_new ? 1 : 0;
  }
  const double all = reading[0] + reading[1];
  if (is_dense()) return all * added * cost::kBlocked / cost::kCached;
  const double row_length = all / cost::kSparse / real(a_.rows());
  return reading[1] * (40 + row_length) + 2 * added * real(std::ssize(columns));
}

}  // namespace regfast
