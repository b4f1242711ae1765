#include "solver/working_set.hpp"

#include <algorithm>

#include "linalg/kernels.hpp"

namespace regfast {
namespace {

// Columns outside the support that a working set may hold. More mean fewer checks of all columns.
Index most_outsiders(Index support) { return 48 + support; }

}  // namespace

WorkingSet::WorkingSet(const Quadratic& quadratic, const Penalty& penalty)
    : rise_(whole_lines(quadratic.size()), 0.0),
      fall_(rise_),
      shortlist_(rise_.size()),
      is_listed_(quadratic.size(), 0) {
  for (Index j = 0; j < quadratic.size(); ++j) {
    const Term& term = penalty[j];
    if (term.lower == term.upper) continue;
    if (!std::isnormal(term.l1)) {
      pinned_.push_back(j);
      continue;
    }
    const double inverse = 1 / term.l1;
    rise_[j] = term.upper > 0 ? inverse : 0;
    fall_[j] = term.lower < 0 ? inverse : 0;
    largest_reach_ = std::max(largest_reach_, quadratic.norm(j) * inverse);
  }
}

void WorkingSet::survey(Iterate& x) {
  if (largest_reach_ > 0) survey_ = x.quadratic.survey();
}

double WorkingSet::entry_alpha(Iterate& x) {
  if (survey_.estimate == nullptr) return 0;
  if (!x.quadratic.is_dense())
    survey_ = x.quadratic.exact_survey();  // Its bounds are no estimates.
  const double* slopes = survey_.estimate;
  double largest = 0;
  for (Index j = 0; j < x.quadratic.size(); ++j) {
    largest = std::max({largest, slopes[j] * rise_[j], -slopes[j] * fall_[j]});
  }
  return largest;
}

// The columns whose slopes are at least `level` times their L1 weights. Of a crowd of clear
// violators only the worst matter, to the certificate and to the working set alike.
IndexSpan WorkingSet::shortlist(Iterate& x, double level) {
  if (survey_.estimate == nullptr) return {};
  const double rounding = x.noise() * largest_reach_;
  const Screen screen{survey_.estimate, survey_.uncertainty.radius, survey_.uncertainty.scale,
                      rise_.data(), fall_.data()};
  const auto above = [&](double threshold) {
    return IndexSpan(shortlist_)
        .first(kernels().shortlist(screen, x.quadratic.size(), threshold, shortlist_.data()));
  };
  const auto score = [&](Index j) {
    return std::max(x.slope[j] * rise_[j], -x.slope[j] * fall_[j]);
  };
  double threshold = level - rounding;
  IndexSpan suspects = above(threshold);

  constexpr Index kStride = 16;
  const Index wanted = 4 * most_outsiders(std::ssize(x.support()));
  if (std::ssize(suspects) > 2 * wanted) {
    Indices sample;
    for (Index k = 0; k < std::ssize(suspects); k += kStride) sample.push_back(suspects[k]);
    x.refresh(sample);
    const auto quantile = sample.begin() + wanted / kStride;
    std::ranges::nth_element(sample, quantile, std::greater(), score);
    if (score(*quantile) > 1.1 * x.alpha + 100 * rounding)
      suspects = above(threshold = score(*quantile));
  }

  x.refresh(suspects);
  Index count = 0;
  for (const Index j : suspects) {
    shortlist_[count] = j;
    count += score(j) >= threshold ? 1 : 0;
  }
  return IndexSpan(shortlist_).first(count);
}

const Indices& WorkingSet::examine(Iterate& x, double level) {
  examined_.clear();
  for (const IndexSpan columns : {IndexSpan(x.working), IndexSpan(pinned_), shortlist(x, level)}) {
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

bool WorkingSet::rebuild(Iterate& x, double level, bool takes_all) {
  if (takes_all) {
    has_grown_ = std::ssize(x.working) < x.quadratic.size();
    x.working = all_indices(x.quadratic.size());
    return false;
  }
  const double leeway = x.alpha > 0 ? 1 - level / x.alpha : 0;
  x.working.clear();
  claims_.clear();
  Index violators = 0;
  has_grown_ = false;
  for (Index k = 0; k < std::ssize(examined_); ++k) {
    const Index j = examined_[k];
    if (x.beta[j] != 0) {
      x.working.push_back(j);
      continue;
    }
    const Push push = x.push(j);
    if (push.amount + x.floor(j) <= -leeway * x.term(j).l1) continue;
    claims_.push_back({push.amount / x.quadratic.norm(j), j});
    const bool violates = push.amount > x.floor(j);
    violators += violates ? 1 : 0;
    has_grown_ = has_grown_ || (k >= examined_working_ && (violates || x.is_in_doubt(j, push)));
  }
  // Columns in doubt cannot be ranked, so once the violators are dealt with, all get their turn.
  const Index room = violators == 0 ? std::ssize(claims_) : most_outsiders(std::ssize(x.working));
  keep_strongest(claims_, room);
  for (const Claim& claim : claims_) x.working.push_back(claim.column);
  return violators > room;
}

}  // namespace regfast
