#include "glm/line_search.hpp"

#include <algorithm>

namespace regfast {

LineSearch::LineSearch(Iterate& x, Expansion& model) : x_(x), model_(model), centre_(x.beta) {
  jump();
}

void LineSearch::jump() {
  model_.try_step(1);
  accept();
}

void LineSearch::jump(const Sums& sums) {
  model_.foretell(sums);
  accept();
}

void LineSearch::accept() {
  x_.commit();
  model_.accept(x_.support(), x_.coefs().data());
  x_.tightening.loss_share = 2 * model_.centre_loss() / square(model_.target_norm());
  x_.commit();  // The rounding floor depends on the centre.
  noise_ = x_.noise();
  for (const Index j : x_.working) centre_[j] = x_.beta[j];
}

// A far-out row can move far without harm, so the radius grows while it alone holds a step back.
double LineSearch::advance(double size) {
  constexpr int kMostHalvings = 60;
  const double first = std::min(1.0, radius_ / size);
  const double fraction = backtrack(first, kMostHalvings);
  if (fraction < first) radius_ = std::max(tuning::kFirstRadius, fraction * size);
  if (fraction == first && first < 1) radius_ *= tuning::kRadiusGrowth;
  return fraction;
}

// Halves the fraction until the objective is no higher, to within rounding. Only the penalty of
// what moves is compared, since the rest may be so large as to drown the change.
double LineSearch::backtrack(double fraction, int most_halvings) {
  moved_ = x_.working;
  std::erase_if(moved_, [&](Index j) { return x_.beta[j] == centre_[j]; });
  x_.penalty().complete_blocks(moved_);
  target_.clear();
  double move_magnitude = 0;
  for (const Index j : moved_) {
    target_.push_back(x_.beta[j]);
    move_magnitude += std::abs(x_.beta[j] - centre_[j]) * model_.active_norm(j);
  }
  const auto penalty = [&](IndexSpan columns, const Vector& beta) {
    return x_.penalty().value(x_.alpha, columns, beta.data());
  };
  const double loss = model_.centre_loss();
  const double start = penalty(moved_, centre_);

  for (int halvings = 0; halvings <= most_halvings; ++halvings, fraction /= 2) {
    const double loss_rise = model_.try_step(fraction) - loss;
    for (Index k = 0; fraction < 1 && k < std::ssize(moved_); ++k) {
      const Index j = moved_[k];
      const Term term = x_.term(j);
      x_.beta[j] =
          std::clamp(centre_[j] + fraction * (target_[k] - centre_[j]), term.lower, term.upper);
    }
    const double rise = loss_rise + (penalty(moved_, x_.beta) - start);
    if (rise <=
        4 * kRounding * (loss + start) + model_.trial_rounding(noise_, fraction * move_magnitude)) {
      gain_ = -rise / (loss + penalty(x_.working, centre_));
      accept();
      return fraction;
    }
  }
  for (const Index j : moved_) x_.beta[j] = centre_[j];
  gain_ = 0;
  x_.commit();
  model_.try_step(0);
  accept();
  return 0;
}

}  // namespace regfast
