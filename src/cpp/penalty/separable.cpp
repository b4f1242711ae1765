#include "penalty/separable.hpp"

#include "linalg/kernels.hpp"

namespace regfast {

SeparablePenalty::SeparablePenalty(Terms terms)
    : Penalty(std::move(terms)), rise_(whole_lines(size()), 0.0), fall_(rise_) {
  for (Index j = 0; j < size(); ++j) {
    const Term& term = terms_[j];
    if (term.is_fixed()) continue;
    if (std::isnormal(term.l1)) {
      rise_[j] = term.upper > 0 ? 1 / term.l1 : 0;
      fall_[j] = term.lower < 0 ? 1 / term.l1 : 0;
    } else {
      unscreened_.push_back(j);
    }
  }
}

double SeparablePenalty::value(double alpha, IndexSpan columns, const double* beta) const {
  CompensatedSum total;
  for (const Index j : columns) total += terms_[j].scaled(alpha).value(beta[j]);
  return total.value;
}

void SeparablePenalty::entry_levels(IndexSpan columns, const double* slopes, double* out) const {
  for (const Index j : columns) *out++ = std::max(slopes[j] * rise_[j], -slopes[j] * fall_[j]);
}

Index SeparablePenalty::screen(const SlopeBounds& slopes, double level, Index* out) const {
  const Screen bounds{slopes.estimate, slopes.uncertainty.radius, slopes.uncertainty.scale,
                      rise_.data(), fall_.data()};
  return kernels().shortlist(bounds, size(), level, out);
}

}  // namespace regfast
