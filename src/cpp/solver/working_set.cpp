#include "solver/working_set.hpp"

#include <algorithm>

#include "core/tuning.hpp"

namespace regfast {

WorkingSet::WorkingSet(const Iterate& x)
    : screened_(whole_lines(x.quadratic.size())), is_listed_(x.quadratic.size(), 0) {
  Vector worst(x.quadratic.norms(), x.quadratic.norms() + x.quadratic.size());
  for (Index j = 0; j < std::ssize(worst); ++j) worst[j] *= x.term(j).upper > 0 ? 1 : -1;
  level_per_noise_ = x.penalty().highest_entry_level(worst.data());
}

void WorkingSet::screen(Iterate& x) {
  if (level_per_noise_ > 0) bounds_ = x.quadratic.slope_bounds();
}

double WorkingSet::highest_entry_level(Iterate& x) {
  if (bounds_.estimate == nullptr) return 0;
  // The bounds for sparse X are centred on zero, and so are no estimates.
  if (!x.quadratic.affords_factor()) bounds_ = x.quadratic.exact_slope_bounds();
  return x.penalty().highest_entry_level(bounds_.estimate);
}

// The columns that the bounds cannot show to have entry levels below `level`.
IndexSpan WorkingSet::screened_at(const Iterate& x, double level) {
  return IndexSpan(screened_).first(x.penalty().screen(bounds_, level, screened_.data()));
}

// The entry level that about `wanted` of these columns reach, judged from a sample of them.
double WorkingSet::quantile_level(Iterate& x, IndexSpan columns, Index wanted) {
  constexpr Index kStride = 16;
  constexpr double kBelowTies = 1 - 1e-6;  // or rounding could screen out the highest of all
  Indices sample;
  for (Index k = 0; k < std::ssize(columns); k += kStride) sample.push_back(columns[k]);
  x.penalty().complete_blocks(sample);
  x.refresh(sample);
  levels_.resize(sample.size());
  x.penalty().entry_levels(sample, x.slope.data(), levels_.data());
  const Index rank = wanted * std::ssize(sample) / std::ssize(columns);
  std::ranges::nth_element(levels_, levels_.begin() + rank, std::greater());
  return kBelowTies * levels_[rank];
}

// The columns whose entry levels reach `level`. Of a crowd of clear violators only the worst
// matter, to the certificate and to the working set alike.
IndexSpan WorkingSet::strong_set(Iterate& x, double level) {
  if (bounds_.estimate == nullptr) return {};
  constexpr double kRoundingMargin = 100;
  const double rounding = x.noise() * level_per_noise_;
  const double clear_violation = tuning::kCrowdLevel * x.alpha + kRoundingMargin * rounding;
  level -= rounding;
  IndexSpan found = screened_at(x, level);
  const Index wanted =
      tuning::kExaminedPerOutsider * tuning::most_outsiders(std::ssize(x.support()));
  if (std::ssize(found) > 2 * wanted) {  // Sampling pays only if it halves the list.
    if (const double crowd = quantile_level(x, found, wanted); crowd > clear_violation)
      found = screened_at(x, level = crowd);
  }

  x.refresh(found);
  levels_.resize(found.size());
  x.penalty().entry_levels(found, x.slope.data(), levels_.data());
  Index count = 0;
  for (Index k = 0; k < std::ssize(found); ++k) {
    screened_[count] = found[k];
    count += levels_[k] >= level ? 1 : 0;
  }
  return IndexSpan(screened_).first(count);
}

const Indices& WorkingSet::examine(Iterate& x, double level) {
  examined_.clear();
  for (const IndexSpan columns :
       {IndexSpan(x.working), IndexSpan(x.penalty().unscreened()), strong_set(x, level)}) {
    for (const Index j : columns) {
      if (is_listed_[j] == 0) examined_.push_back(j);
      is_listed_[j] = 1;
    }
  }
  for (const Index j : examined_) is_listed_[j] = 0;
  examined_working_ = std::ssize(x.working);
  x.refresh(examined_);
  return examined_;
}

bool WorkingSet::rebuild(Iterate& x, double level) {
  const double shortfall = x.alpha > 0 ? 1 - level / x.alpha : 0;  // of the L1 penalty, allowed
  x.working.clear();
  outsiders_.clear();
  Index violators = 0;
  has_grown_ = false;
  for (Index k = 0; k < std::ssize(examined_); ++k) {
    const Index j = examined_[k];
    if (x.beta[j] != 0) {
      x.working.push_back(j);
      continue;
    }
    const Violation violation = x.violation(j);
    if (violation.amount + x.floor(j) <= -shortfall * x.term(j).l1) continue;
    outsiders_.push_back({violation.amount / x.quadratic.norm(j), j});
    const bool violates = violation.amount > x.floor(j);
    violators += violates ? 1 : 0;
    if (k >= examined_working_ && (violates || x.is_in_doubt(j, violation))) has_grown_ = true;
  }
  // Columns in doubt cannot be ranked, so once there are no violators, all get their turn.
  const Index room =
      violators == 0 ? std::ssize(outsiders_) : tuning::most_outsiders(std::ssize(x.working));
  keep_highest(outsiders_, room);
  for (const Ranked& outsider : outsiders_) x.working.push_back(outsider.column);
  x.penalty().complete_blocks(x.working);
  x.refresh(x.working);
  return violators > room;
}

void WorkingSet::take_all(Iterate& x) {
  has_grown_ = std::ssize(x.working) < x.quadratic.size();
  x.working = all_indices(x.quadratic.size());
  x.penalty().complete_blocks(x.working);
}

}  // namespace regfast
