#include "penalty/spec.hpp"

#include <algorithm>
#include <cmath>

#include "core/entry_error.hpp"
#include "penalty/groups.hpp"

namespace regfast {
namespace {

// Cancellation, as in (p + fee) - p, leaves noise in digits that no measurement has. Single
// precision has none of those to spare, so its own rounding is the limit.
constexpr double kCancelled = 1e-12;
// Rounding leaves every row within this many of its standard deviations from the mean.
constexpr double kReach = 4;
// Whole numbers that differ, such as counts and clock ticks, cannot all be this near to their mean.
constexpr double kHalfUnit = 0.5;
// The last bits of a double are rounding even where they are whole numbers.
constexpr double kLastBits = 4 * kEpsilon;

}  // namespace

bool is_rounded_constant(const Matrix& x, const Weights& weights, const Summary& columns, Index j) {
  const double size = std::abs(columns.mean(j));
  const double noise = std::min(std::max(x.precision(), kCancelled) * size, kHalfUnit / kReach);
  const double rounding = std::max(noise, kLastBits * size);
  if (!(columns.variance[j] > 0 && columns.variance[j] <= square(rounding))) return false;
  if (x.rows() < 2) return true;  // x only stands in for the rows
  std::vector<Entry> deviations;
  x.list(j, columns.mean(j), deviations);
  return std::ranges::all_of(deviations, [&](Entry deviation) {
    return std::abs(deviation.value) < kReach * rounding || weights.values[deviation.row] == 0;
  });
}

Terms PenaltySpec::terms(const Matrix& x, const Weights& weights, const Summary& columns,
                         bool has_free_intercept) const {
  Terms penalty(columns.variance.size());
  for (Index j = 0; j < std::ssize(penalty); ++j) {
    const double factor = factors != nullptr ? factors[j] : 1;
    if (std::isinf(factor)) {
      penalty[j] = {.l1 = l1_ratio, .l2 = 1 - l1_ratio, .lower = 0, .upper = 0};
      continue;
    }
    const bool is_rounding = is_rounded_constant(x, weights, columns, j);
    const double central = is_rounding ? 0 : columns.variance[j];
    const double spread = about_zero ? columns.mean_square(j) : central;
    const double variance = standardize && spread > 0 ? spread : 1;
    penalty[j] = {.l1 = factor * l1_ratio * (standardize ? std::sqrt(variance) : 1),
                  .l2 = factor * (1 - l1_ratio) * variance,
                  .lower = lower != nullptr ? lower[j] : -kInfinity,
                  .upper = upper != nullptr ? upper[j] : kInfinity};
    if (is_rounding && has_free_intercept) penalty[j].lower = penalty[j].upper = penalty[j].rest();
  }
  return penalty;
}

std::unique_ptr<Penalty> make_penalty(const PenaltySpec& spec, Terms terms, Index columns,
                                      Index predictors) {
  const bool has_groups = spec.groups != nullptr || (spec.multi_task && predictors > 1);
  if (!has_groups || spec.l1_ratio * spec.group_ratio == 0)
    return std::make_unique<SeparablePenalty>(std::move(terms));
  const Index count =
      spec.groups != nullptr ? *std::max_element(spec.groups, spec.groups + columns) + 1 : columns;
  Vector weights(terms.size(), 0.0);
  Indices labels(terms.size(), 0);
  for (Index j = 0; j < columns * predictors; ++j) {
    const Index column = j % columns;
    labels[j] = (spec.groups != nullptr ? spec.groups[column] : column) +
                (spec.multi_task ? 0 : j / columns * count);
    weights[j] = spec.group_ratio * terms[j].l1 *
                 (spec.groups != nullptr ? std::sqrt(spec.group_sizes[column]) : 1);
    terms[j].l1 *= 1 - spec.group_ratio;
  }
  return std::make_unique<GroupPenalty>(std::move(terms), std::move(weights), labels);
}

void require_no_underflow(const Matrix& x, const Weights& weights, const Summary& columns,
                          const PenaltySpec& spec, double least_alpha) {
  constexpr double kLeastPenalty = 1e-100;
  for (Index j = 0; j < x.cols(); ++j) {
    if (columns.mean_square(j) >= kLeastSquare) continue;
    const double penalty = least_alpha * (spec.factors != nullptr ? spec.factors[j] : 1);
    if (spec.factors != nullptr && std::isinf(spec.factors[j])) continue;
    if (!spec.standardize && penalty >= kLeastPenalty) continue;
    if (columns.mean(j) == 0 && x.is_zero(j, weights)) continue;
    throw EntryError("X", "has values too small to fit in", {}, j,
                     ": the limit is 1e-140. Rescale it.");
  }
}

}  // namespace regfast
