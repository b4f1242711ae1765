#include "glm/separation.hpp"

#include <algorithm>

#include "core/run.hpp"
#include "glm/tracker.hpp"

namespace regfast {
namespace {

// Rows that are looked at before a whole column is read. They rule out nearly any measurement.
constexpr Index kGlance = 64;

// The range of a column over the rows that a rise in one predictor would harm, and over those that
// a fall would.
class HarmedRows {
 public:
  HarmedRows(const Glm& glm, Index predictor, std::span<const Entry> entries) {
    for (const auto [row, value] : entries) {
      if (glm.weights.values[row] == 0) continue;
      const double recession = glm.loss().recession(glm.responses(), row, predictor);
      if (recession <= 0) by_rise_.add(value);
      if (recession >= 0) by_fall_.add(value);
    }
  }

  // Takes the rows that were not among the entries for zeros.
  void add_zeros(const HarmedRows& all) {
    if (by_rise_.count < all.by_rise_.count) by_rise_.add(0);
    if (by_fall_.count < all.by_fall_.count) by_fall_.add(0);
  }

  // Whether, for some threshold, a coefficient can take x - threshold as far as it likes and harm
  // no row. Only a free intercept allows a threshold other than zero.
  bool may_recede(const Term& cone, bool has_threshold) const {
    const auto is_split = [&](const Range& below, const Range& above) {
      return has_threshold ? below.high <= above.low : below.high <= 0 && 0 <= above.low;
    };
    return (cone.upper > 0 && is_split(by_rise_, by_fall_)) ||
           (cone.lower < 0 && is_split(by_fall_, by_rise_));
  }

  // Whether that would change any row.
  bool would_move(bool has_threshold) const {
    const double low = std::min(by_rise_.low, by_fall_.low);
    const double high = std::max(by_rise_.high, by_fall_.high);
    return low < high || (!has_threshold && low != 0);
  }

 private:
  struct Range {
    double low = kInfinity;
    double high = -kInfinity;
    Index count = 0;

    void add(double value) { *this = {std::min(low, value), std::max(high, value), count + 1}; }
  };
  Range by_rise_;
  Range by_fall_;
};

// Whether none of a column's coefficients may move.
bool is_held(const Glm& glm, const Terms& cone, Index j) {
  for (Index k = 0; k < glm.predictors; ++k) {
    if (!cone[glm.coefficient(j, k)].is_fixed()) return false;
  }
  return true;
}

}  // namespace

std::optional<Terms> recession_cone(const Glm& glm, const Terms& penalty, double alpha) {
  const auto is_unpenalised = [&](const Term& term) { return alpha * (term.l1 + term.l2) == 0; };
  const auto is_open = [&](const Term& term) {
    return is_unpenalised(term) && std::isinf(term.upper - term.lower);
  };
  if (std::none_of(penalty.begin(), penalty.begin() + glm.first_intercept(), is_open)) return {};
  Terms cone = penalty;
  for (Index j = 0; j < glm.size(); ++j) {
    Term& term = cone[j];
    const auto end = [&](double bound) {
      return is_unpenalised(term) && std::isinf(bound) ? bound : 0;
    };
    // The intercept of a class without weight stays where it is held.
    if (j < glm.first_intercept() || term.lower < term.upper)
      term = {0, 0, end(term.lower), end(term.upper)};
  }
  return cone;
}

Indices lone_separators(const Glm& glm, const Terms& cone) {
  std::vector<Entry> entries(glm.rows());
  for (Index i = 0; i < glm.rows(); ++i) entries[i] = {i, 0};
  std::vector<HarmedRows> all_rows;
  all_rows.reserve(glm.predictors);
  for (Index k = 0; k < glm.predictors; ++k) all_rows.emplace_back(glm, k, entries);

  const auto separates = [&](Index j, bool is_glance) {
    for (Index k = 0; k < glm.predictors; ++k) {
      const Term& term = cone[glm.coefficient(j, k)];
      if (term.is_fixed()) continue;
      HarmedRows rows(glm, k, entries);
      if (!is_glance) rows.add_zeros(all_rows[k]);
      const bool has_threshold = glm.has_free_intercept();
      if (rows.may_recede(term, has_threshold) && (is_glance || rows.would_move(has_threshold)))
        return true;
    }
    return false;
  };
  Indices found;
  for (Index j = 0; j < glm.x.cols(); ++j) {
    if (is_held(glm, cone, j)) continue;
    entries.clear();
    for (Index i = 0; glm.x.is_dense() && i < std::min(kGlance, glm.rows()); ++i)
      entries.push_back({i, glm.x.at(i, j)});
    if (!separates(j, true)) continue;
    checkpoint();
    glm.x.list(j, 0, entries);
    if (separates(j, false)) found.push_back(j);
  }
  return found;
}

Indices joint_separators(const Glm& glm, const Terms& cone) {
  Vector counts = glm.weights.values;
  for (double& count : counts) count = count > 0 ? 1 : 0;
  const Weights equal = Weights::normalised(counts.data(), glm.rows());
  const Glm plain(glm.x, {glm.loss(), glm.response.y, {}}, equal, glm.fit_intercept);
  return drifting_columns(plain, cone);
}

}  // namespace regfast
