#include "solver/iterate.hpp"

#include <algorithm>
#include <utility>

#include "core/run.hpp"

namespace regfast {

Iterate::Iterate(Quadratic& quadratic, Penalty& penalty, Vector start)
    : quadratic(quadratic),
      beta(std::move(start)),
      slope(quadratic.size()),
      slope_versions_(quadratic.size(), 0) {
  reweight(penalty);
}

void Iterate::reweight(Penalty& penalty) {
  penalty_ = &penalty;
  terms_ = penalty.terms().data();
  even_terms_ = penalty.even_terms().data();
  move_to(beta);
}

void Iterate::move_to(const Vector& point) {
  working.clear();
  for (Index j = 0; j < quadratic.size(); ++j) {
    const Term& term = terms_[j];
    const double b =
        quadratic.norm(j) > 0 ? std::clamp(point[j], term.lower, term.upper) : term.rest();
    if (std::exchange(beta[j], b) != 0 || b != 0) working.push_back(j);
  }
  penalty_->complete_blocks(working);
  checkpoint();
  commit();
}

void Iterate::commit() {
  support_.clear();
  coefs_.clear();
  double magnitude = 0;
  double squares = 0;
  for (const Index j : working) {
    if (beta[j] == 0) continue;
    support_.push_back(j);
    coefs_.push_back(beta[j]);
    magnitude += std::abs(beta[j]) * quadratic.active_norm(j);
    squares += terms_[j].l2 * square(beta[j]);
  }
  typical_shrinkage_ = squares > 0 ? std::sqrt(squares / real(std::ssize(support_))) : 0;
  quadratic.set(support_, coefs_.data());
  noise_ = kRounding * quadratic.rounding_scale(magnitude);
  ++version_;
  committed_alpha_ = alpha;
}

double Iterate::tightened_scale(Index j) const {
  constexpr double kMargin = 10;
  constexpr double kLeastShare = 1e-10;
  double scale = unpenalised_scale(j);
  if (alpha == 0) return scale;
  scale *= std::clamp(kMargin * tightening.loss_share, kLeastShare, 1.0);
  const double l2_gradient = alpha * std::sqrt(terms_[j].l2) * typical_shrinkage_;
  return l2_gradient > 0 ? std::min(scale, kMargin * l2_gradient) : scale;
}

void Iterate::refresh(IndexSpan columns) {
  stale_.resize(columns.size());
  Index count = 0;
  for (const Index j : columns) {
    stale_[count] = j;
    count += std::exchange(slope_versions_[j], version_) != version_ ? 1 : 0;
  }
  const IndexSpan stale = IndexSpan(stale_).first(count);
  fresh_.resize(count);
  if (count > 0) quadratic.slopes(stale, fresh_.data());
  for (Index k = 0; k < count; ++k) slope[stale[k]] = fresh_[k];
  // Local terms also depend on alpha, which may have changed since the slopes did.
  penalty_->localise(alpha, alpha == committed_alpha_ ? stale : columns, beta.data(), slope.data());
}

double Iterate::committed_objective(double loss) const {
  for (Index k = 0; k < std::ssize(support_); ++k) loss += term(support_[k]).value(coefs_[k]);
  return loss;
}

Iterate::Snapshot Iterate::snapshot() {
  const double loss = quadratic.loss();
  const double objective = committed_objective(loss);
  const double rounding = noise_ * (std::sqrt(2 * std::abs(loss)) + noise_);
  return {support_, coefs_, objective + kObjectiveRounding * std::abs(objective) + rounding};
}

bool Iterate::revert_if_worse(const Snapshot& snapshot) {
  if (committed_objective(quadratic.loss()) <= snapshot.ceiling) return false;
  for (const Index j : working) beta[j] = 0;
  for (Index k = 0; k < std::ssize(snapshot.support); ++k)
    beta[snapshot.support[k]] = snapshot.coefs[k];
  commit();
  return true;
}

}  // namespace regfast
