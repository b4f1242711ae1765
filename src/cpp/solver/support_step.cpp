#include "solver/support_step.hpp"

#include <algorithm>

#include "core/cost.hpp"
#include "core/run.hpp"

namespace regfast {
namespace {

// Rounds of entering and descending between two checks of all columns.
constexpr int kMostRounds = 100;
// About this share of the columns that enter must be dropped again.
constexpr double kDropRate = 0.3;
// A pivot that keeps less than this share of its column's curvature may be mostly rounding.
constexpr double kSmallPivot = 1e-3;

// Columns that may enter in one round. More mean fewer rounds, but more drops.
Index most_entering(Index free) { return 8 + free / 2; }

}  // namespace

Price SupportStep::price(const Iterate& x, IndexSpan moving, Index entering) const {
  const double k = real(std::ssize(moving));
  const double kept = is_outdated(x) ? 0 : std::min(real(factor_.size()), k);
  const double factoring = (k * k * k - kept * kept * kept) / 3 * cost::kBlocked;
  const double solving = 1.5 * k * k * cost::kCached;
  const double drops = kDropRate * real(entering) * solving;
  return {x.quadratic.hessian_cost(moving) + factoring + 3 * solving + drops, drops};
}

Outcome SupportStep::minimise(Iterate& x, bool thorough) {
  synchronise(x);
  double last_decrement = kInfinity;
  for (int round = 0; round < kMostRounds && factor_.size() <= most_columns_; ++round) {
    // After a full step the members' slopes are known without looking, unless rounding is at issue.
    thorough = thorough || factor_.is_delicate();
    if (thorough || round == 0) {
      x.refresh(x.working);
      factor_.load(x);
    }
    const Verdict verdict = admit(x, thorough);
    if (verdict == Verdict::needs_rows) {
      x.commit();
      return Outcome::needs_rows;
    }
    if (verdict == Verdict::refused && (thorough || round > 0)) {
      if (!thorough) return Outcome::solved;
      const double decrement = factor_.decrement();
      if ((round > 0 && decrement <= x.noise()) || decrement >= last_decrement / 2) {
        return Outcome::settled;
      }
      last_decrement = decrement;
    } else {
      last_decrement = kInfinity;
    }
    descend(x);
    x.commit();
  }
  return Outcome::unfinished;
}

// Sweeps may have idled some members, and a new alpha changes the diagonal under an L2 penalty.
void SupportStep::synchronise(const Iterate& x) {
  const auto idle = std::ranges::count_if(factor_.members(), [&](Index j) { return x.is_idle(j); });
  if (is_outdated(x) || idle > 4 + factor_.size() / 4) factor_.clear();
  factor_alpha_ = x.alpha;
  for (Index i = factor_.size() - 1; i >= 0; --i) {
    if (x.is_idle(factor_.members()[i])) factor_.remove(i);
  }
}

// Lists the free columns that are not yet members, and counts them. Idle columns that want to move
// follow, the strongest first.
Index SupportStep::list_candidates(Iterate& x, bool thorough) {
  outsiders_.clear();
  std::ranges::copy_if(x.working, std::back_inserter(outsiders_),
                       [&](Index j) { return !factor_.contains(j); });
  x.refresh(outsiders_);
  candidates_.clear();
  claims_.clear();
  for (const Index j : outsiders_) {
    const Push push = x.push(j);
    if (!x.is_idle(j)) {
      candidates_.push_back(j);
    } else if (push.amount > x.floor(j) || (thorough && x.is_in_doubt(j, push))) {
      claims_.push_back({push.amount / x.quadratic.norm(j), j});
    }
  }
  const Index free = std::ssize(candidates_);
  if (!thorough) keep_strongest(claims_, most_entering(factor_.size() + free));
  sort_by_strength(claims_);
  for (const Claim& claim : claims_) candidates_.push_back(claim.column);
  return free;
}

// Offers each candidate to the factor. The verdict is `refused` if nothing changed.
SupportStep::Verdict SupportStep::admit(Iterate& x, bool thorough) {
  const Index free = list_candidates(x, thorough);
  if (candidates_.empty()) return Verdict::refused;
  // A slope read from the rows errs in proportion to the residual, if the members' are read too.
  const bool is_sharp = thorough && x.quadratic.rows() != nullptr;
  const double residual_norm = is_sharp ? std::sqrt(2 * x.quadratic.loss()) : x.noise() / kRounding;
  const bool fits_exactly = is_sharp && residual_norm <= x.noise();

  Verdict result = Verdict::refused;
  IndexSpan rest = candidates_;
  for (Index size = free + most_entering(factor_.size() + free); !rest.empty();) {
    IndexSpan group = rest.first(std::min(size, std::ssize(rest)));
    rest = rest.subspan(group.size());
    wanted_ = factor_.members();
    wanted_.insert(wanted_.end(), group.begin(), group.end());
    factor_.reserve(std::ssize(wanted_));
    const HessianView hessian = x.quadratic.hessian(wanted_);
    Index ready = 0;  // how many of the group are prepared
    Index place = 0;
    for (Verdict verdict = Verdict::refused; !group.empty();) {
      if (place == ready) {
        checkpoint();
        // Swaps come in runs, and each wastes the rest of its batch.
        ready =
            verdict == Verdict::swapped ? 1 : std::min(SupportFactor::kBatch, std::ssize(group));
        place = 0;
        factor_.prepare(hessian, group.first(ready));
      }
      const Index j = group.front();
      verdict = consider(x, factor_.examine(x, hessian, j, place++), residual_norm);
      if (verdict == Verdict::needs_rows || verdict == Verdict::disturbed) return verdict;
      if (verdict != Verdict::refused) result = verdict;
      if (verdict == Verdict::swapped) ready = place;
      if (verdict != Verdict::swapped || x.is_idle(j)) group = group.subspan(1);
    }
    if (result != Verdict::refused || fits_exactly) break;
  }
  return result;
}

// Decides on the slope that the entrant will have once the members have moved, so that of several
// correlated columns only those that add something enter.
SupportStep::Verdict SupportStep::consider(Iterate& x, Entrant entrant, double residual_norm) {
  const Index j = entrant.column;
  const Term term = x.term(j);
  const bool is_idle = x.is_idle(j);
  const auto push = [&] { return term.push(x.beta[j], entrant.slope); };
  const auto noise = [&] {
    const double pivot = std::sqrt(std::max(entrant.curvature, 0.0) + entrant.error);
    return x.noise() * std::min(pivot, x.quadratic.norm(j)) +
           kRounding * residual_norm * entrant.terms;
  };
  const bool noise_matters = x.matters(j, x.floor(j));
  if (is_idle && !noise_matters && push().amount <= x.floor(j)) return Verdict::refused;

  // An L2 penalty bounds z. Without that, z can grow unseen, which only a reliable slope exposes.
  const double diagonal = x.quadratic.curvature(j) + term.l2;
  if (entrant.curvature < kSmallPivot * diagonal || (noise_matters && term.l2 < 1e-6 * diagonal)) {
    factor_.trace(x, entrant);
  }
  if (!entrant.is_reliable()) {
    if (!x.matters(j, noise())) {
      if (is_idle && push().amount <= noise()) return Verdict::refused;
      const Verdict verdict = swap(x, entrant, push(), noise());
      if (verdict != Verdict::refused) return verdict;
    }
    if (x.quadratic.rows() == nullptr) return Verdict::needs_rows;
    factor_.refine(x, entrant);
  }
  if (is_idle && push().amount <= noise()) return Verdict::refused;
  if (!entrant.is_reliable()) return swap(x, entrant, push(), noise());
  factor_.append(x, entrant, term.piece(x.beta[j], push().direction));
  return Verdict::appended;
}

// Moves along the entrant's null direction until it or a member becomes idle. Refuses if the
// direction may curve enough to turn upward before that.
SupportStep::Verdict SupportStep::swap(Iterate& x, const Entrant& entrant, Push push,
                                       double noise) {
  const Index j = entrant.column;
  const Term term = x.term(j);
  const bool is_tie = push.amount <= noise;  // Either way is as good, so it retires the entrant.
  const double direction = is_tie ? std::copysign(1.0, -x.beta[j]) : push.direction;
  const double end = is_tie ? term.rest() : term.piece(x.beta[j], direction).end(direction);
  const Reach step = reach(x, factor_.z(), -direction, std::abs(end - x.beta[j]));
  const double curvature = std::max(entrant.curvature, 0.0);
  const double bend = step.length * (curvature + entrant.error);
  if (!(bend <= std::max(push.amount, noise))) return Verdict::refused;

  move(x, factor_.z(), -direction, step);
  const double before = x.beta[j];
  x.beta[j] =
      step.blocker < 0 ? end : std::clamp(before + direction * step.length, term.lower, term.upper);
  x.slope[j] += (term.l2 - curvature) * (x.beta[j] - before);
  if (step.blocker >= 0) factor_.remove(step.blocker);
  // Unless the direction was truly null, the other candidates' slopes are now out of date.
  return curvature <= 16 * entrant.error ? Verdict::swapped : Verdict::disturbed;
}

void SupportStep::descend(Iterate& x) {
  while (true) {
    const double* direction = factor_.newton_step();
    const Reach step = reach(x, direction, 1, 1);
    move(x, direction, 1, step);
    factor_.advance(step.length);
    if (step.blocker < 0) return;
    factor_.remove(step.blocker);
    checkpoint();
  }
}

SupportStep::Reach SupportStep::reach(const Iterate& x, const double* direction, double sign,
                                      double limit) const {
  Reach step{limit, -1};
  for (Index i = factor_.size() - 1; i >= 0; --i) {  // The last member is the cheapest to drop.
    const double rate = sign * direction[i];
    const double room = factor_.piece(i).end(rate) - x.beta[factor_.members()[i]];
    if (std::abs(room) < step.length * std::abs(rate)) step = {std::abs(room / rate), i};
  }
  return step;
}

void SupportStep::move(Iterate& x, const double* direction, double sign, Reach reach) const {
  for (Index i = 0; i < factor_.size(); ++i) {
    const Piece& piece = factor_.piece(i);
    const double rate = sign * direction[i];
    double& b = x.beta[factor_.members()[i]];
    b = i == reach.blocker ? piece.end(rate) : piece.clip(b + reach.length * rate);
  }
}

}  // namespace regfast
