#include "penalty/groups.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace regfast {

GroupPenalty::GroupPenalty(Terms own, Vector weights, const Indices& labels)
    : Penalty(own),
      own_(std::move(own)),
      weights_(std::move(weights)),
      inverse_weights_(size(), 0.0),
      blocks_(size()),
      members_(size()) {
  Indices numbers(std::ranges::max(labels) + 1, -1);
  Index count = 0;
  for (Index j = 0; j < size(); ++j) {
    if (own_[j].is_fixed() || !std::isnormal(weights_[j])) weights_[j] = 0;
    Index& number = numbers[labels[j]];
    if (weights_[j] > 0 && number < 0) number = count++;
    blocks_[j] = weights_[j] > 0 ? number : count++;
  }
  starts_.assign(count + 2, 0);
  for (const Index g : blocks_) ++starts_[g + 2];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (Index j = 0; j < size(); ++j) members_[starts_[blocks_[j] + 1]++] = j;
  starts_.pop_back();
  is_listed_.assign(count, 0);

  for (Index j = 0; j < size(); ++j) {
    terms_[j].l1 += weights_[j] / std::sqrt(real(block_size(j)));
    if (weights_[j] > 0) inverse_weights_[j] = 1 / weights_[j];
    if (!own_[j].is_fixed() && !std::isnormal(terms_[j].l1)) unscreened_.push_back(j);
  }
  members_alone_ = std::make_unique<SeparablePenalty>(terms_);
  // Violations within these add up to no more than the group's own weight.
  even_ = terms_;
  for (Index j = 0; j < size(); ++j)
    even_[j].l1 = (own_[j].l1 + weights_[j]) / std::sqrt(real(block_size(j)));
}

double GroupPenalty::norm(IndexSpan group, const double* beta) const {
  double squares = 0;
  for (const Index j : group) squares += square(weights_[j] * beta[j]);
  return std::sqrt(squares);
}

void GroupPenalty::localise(double alpha, IndexSpan columns, const double* beta,
                            const double* slopes) {
  for (const Index first : columns) {
    const IndexSpan group = block_of(first);
    if (alpha == 0 || first != group[0] || weights_[first] == 0) continue;
    const auto excess = [&](Index j) {
      return std::max(pull(j, slopes[j]) - alpha * own_[j].l1, 0.0) * inverse_weights_[j];
    };
    const double size = norm(group, beta);
    double squares = 0;
    for (const Index j : group.first(size > 0 ? 0 : group.size())) squares += square(excess(j));
    for (const Index j : group) {
      if (size > 0) {
        terms_[j].l1 = own_[j].l1 + weights_[j] * (weights_[j] * std::abs(beta[j]) / size);
      } else {
        terms_[j].l1 = squares > 0 ? own_[j].l1 + weights_[j] * excess(j) / std::sqrt(squares)
                                   : own_[j].l1 + even_[j].l1;
      }
    }
  }
}

void GroupPenalty::complete_blocks(Indices& columns) const {
  Indices whole;
  whole.reserve(columns.size());
  for (const Index j : columns) {
    if (std::exchange(is_listed_[blocks_[j]], 1) == 0)
      whole.insert(whole.end(), block_of(j).begin(), block_of(j).end());
  }
  for (const Index j : columns) is_listed_[blocks_[j]] = 0;
  columns = std::move(whole);
}

double GroupPenalty::value(double alpha, IndexSpan columns, const double* beta) const {
  CompensatedSum total;
  for (const Index j : columns) {
    total += own_[j].scaled(alpha).value(beta[j]);
    if (j == block_of(j)[0]) total += alpha * norm(block_of(j), beta);
  }
  return total.value;
}

// The root of |(pull - alpha l1)_+ / c| = alpha. That is convex in alpha, so Newton's method rises
// to it from zero, in one step if there is no L1 part.
double GroupPenalty::entry_level(IndexSpan group, const double* slopes) const {
  const Index first = group[0];
  if (weights_[first] == 0)
    return std::isnormal(own_[first].l1) ? pull(first, slopes[first]) / own_[first].l1 : 0;
  const double ratio = own_[first].l1 * inverse_weights_[first];
  for (double level = 0;;) {
    double sum = 0;
    double squares = 0;
    for (const Index j : group) {
      const double excess = std::max(pull(j, slopes[j]) * inverse_weights_[j] - level * ratio, 0.0);
      sum += excess;
      squares += square(excess);
    }
    const double size = std::sqrt(squares);
    if (ratio == 0) return size;
    const double next = level + (size - level) / (1 + ratio * sum / size);
    if (!(next > level)) return level;
    level = next;
  }
}

void GroupPenalty::entry_levels(IndexSpan columns, const double* slopes, double* out) const {
  while (!columns.empty()) {
    const IndexSpan group = block_of(columns[0]);
    out = std::fill_n(out, group.size(), entry_level(group, slopes));
    columns = columns.subspan(group.size());
  }
}

// A group can enter only if one of its members would, at an even share of the group's weight.
Index GroupPenalty::screen(const SlopeBounds& slopes, double level, Index* out) const {
  const auto [radius, scale] = slopes.uncertainty;
  level = std::max(level, 0.0);
  Indices candidates(out, out + members_alone_->screen(slopes, level, out));
  complete_blocks(candidates);
  Index* next = out;
  for (IndexSpan rest = candidates; !rest.empty(); rest = rest.subspan(block_size(rest[0]))) {
    const IndexSpan group = block_of(rest[0]);
    double squares = 0;
    for (const Index j : group) {
      const double excess = pull(j, slopes.estimate[j]) + scale * radius[j] - level * own_[j].l1;
      squares += square(std::max(excess, 0.0) * inverse_weights_[j]);
    }
    if (weights_[group[0]] == 0 || squares >= square(level))
      next = std::ranges::copy(group, next).out;
  }
  return next - out;
}

}  // namespace regfast
