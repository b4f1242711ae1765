#include "glm/gauge.hpp"

#include <algorithm>

namespace regfast {
namespace {

// Shifts these coefficients, which share a term, until their lower median is as near zero as the
// bounds allow.
void zero_median(Iterate& x, IndexSpan own) {
  Vector values(own.size());
  std::ranges::transform(own, values.begin(), [&](Index j) { return x.beta[j]; });
  std::ranges::sort(values);
  const Term term = x.term(own[0]);
  const double shift =
      std::clamp(values[(values.size() - 1) / 2], std::min(values.back() - term.upper, 0.0),
                 std::max(values.front() - term.lower, 0.0));
  if (shift == 0) return;
  for (const Index j : own) {
    if (x.beta[j] == 0 && std::ranges::count(x.working, j) == 0) x.working.push_back(j);
    x.beta[j] = std::clamp(x.beta[j] - shift, term.lower, term.upper);
  }
}

}  // namespace

void centre_column(const Glm& glm, Index column, double* coefs) {
  double mean = 0;
  for (Index k = 0; k < glm.predictors; ++k)
    mean += coefs[glm.coefficient(column, k)] / real(glm.predictors);
  for (Index k = 0; k < glm.predictors; ++k) coefs[glm.coefficient(column, k)] -= mean;
}

void centre_gauge(const Glm& glm, double* coefs) {
  if (!glm.loss().has_gauge()) return;
  const Index p = glm.x.cols();
  Vector means(p, 0.0);
  for (Index k = 0; k < glm.predictors; ++k)
    axpy(1 / real(glm.predictors), coefs + k * p, p, means.data());
  for (Index k = 0; k < glm.predictors; ++k) axpy(-1, means.data(), p, coefs + k * p);
  if (glm.fit_intercept) centre_column(glm, p, coefs);
}

void fix_gauge(const Glm& glm, Iterate& x) {
  if (!glm.loss().has_gauge()) return;
  Indices columns = x.support();
  for (Index& j : columns) j = glm.column_of(j);
  std::ranges::sort(columns);
  columns.erase(std::ranges::unique(columns).begin(), columns.end());
  Indices own;
  for (const Index column : columns) {
    own.clear();
    // A class without weight is fixed, and has no say.
    for (Index k = 0; k < glm.predictors; ++k) {
      if (const Index j = glm.coefficient(column, k); !x.term(j).is_fixed()) own.push_back(j);
    }
    if (own.empty()) continue;
    const Term term = x.penalty().even_terms()[own[0]].scaled(x.alpha);
    const bool is_whole =
        std::ranges::count_if(own, [&](Index j) { return x.beta[j] != 0; }) == glm.predictors;
    if (term.is_smooth() && is_whole) centre_column(glm, column, x.beta.data());
    if (term.l1 > 0 && term.l2 == 0 && x.penalty().separable() != nullptr) zero_median(x, own);
  }
  x.commit();
}

}  // namespace regfast
