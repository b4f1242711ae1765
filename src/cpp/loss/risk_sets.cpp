#include "loss/risk_sets.hpp"

#include <algorithm>
#include <bit>

#include "core/run.hpp"
#include "linalg/kernels.hpp"

namespace regfast {
namespace {

// The level of no rows. It is finite, so that two of them can be subtracted.
constexpr double kEmpty = -1e300;

// The arms at each time: from it on, back from the one before it, and its own deaths.
constexpr Index kForward = 0;
constexpr Index kBackward = 1;
constexpr Index kDying = 2;
constexpr Index kArms = 3;

// The number in [first, last] with the most trailing zeros, leaving aside `first` if it can.
Index roundest(Index first, Index last) {
  if (first == last) return first;
  return last & -static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(first ^ last)));
}

// The set at the far end of the first `length` steps of an arm.
Index set_at(Index arm, Index length) {
  const Index pivot = arm / kArms;
  if (arm % kArms == kDying) return 2 * pivot + 1;
  return 2 * (arm % kArms == kForward ? pivot + length - 1 : pivot - length);
}

void exponentiate(Vector& v) { kernels().exp(v.data(), std::ssize(v), v.data()); }

}  // namespace

Timeline::Timeline(ConstBlock y) {
  for (Index i = 0; i < y.rows; ++i) {
    if (const Spell spell(y, i); spell.dies) times.emplace_back(spell.stratum, spell.time);
  }
  std::ranges::sort(times);
  times.erase(std::ranges::unique(times).begin(), times.end());
  checkpoint();

  Indices reaches(kArms * times.size(), 0);
  Indices arms;  // of the members, whose `step` is their length until the arms are laid out
  const auto join = [&](Index row, Index arm, Index length) {
    if (length == 0) return;
    members.push_back({row, length});
    arms.push_back(arm);
    reaches[arm] = std::max(reaches[arm], length);
  };
  for (Index i = 0; i < y.rows; ++i) {
    const Spell spell(y, i);
    const auto after = [&](double time) -> Index {
      return std::ranges::upper_bound(times, std::pair(spell.stratum, time)) - times.begin();
    };
    const Index first = after(spell.start);
    const Index end = after(spell.time) - (spell.dies ? 1 : 0);
    if (spell.dies) {
      deaths.push_back({i, end});
      join(i, kArms * end + kDying, 1);
    }
    if (first >= end) continue;
    const bool is_from_start = first == 0 || times[first - 1].first != spell.stratum;
    const Index pivot = is_from_start ? first : roundest(first, end - 1);
    join(i, kArms * pivot + kForward, end - pivot);
    join(i, kArms * pivot + kBackward, pivot - first);
  }

  Indices ends(reaches.size());
  for (Index arm = 0; arm < std::ssize(reaches); ++arm) {
    for (Index length = reaches[arm]; length > 0; --length)
      steps.push_back({set_at(arm, length), length < reaches[arm]});
    ends[arm] = std::ssize(steps);
  }
  for (Index k = 0; k < std::ssize(members); ++k) members[k].step = ends[arms[k]] - members[k].step;
}

RiskSets::RiskSets(const Timeline& timeline, const double* weights, const double* eta)
    : timeline_(timeline),
      levels_(timeline.times.size(), kEmpty),
      risks_(timeline.members.size()),
      decays_(timeline.steps.size()),
      shares_(timeline.steps.size(), kEmpty) {
  const auto& members = timeline.members;
  const auto& steps = timeline.steps;
  Vector& tops = shares_;  // the levels of the steps, until those of the times are known
  for (Index k = 0; k < std::ssize(members); ++k) {
    const auto [row, step] = members[k];
    risks_[k] = weights[row] > 0 ? eta[row] : kEmpty;
    tops[step] = std::max(tops[step], risks_[k]);
  }
  double top = kEmpty;
  for (Index s = 0; s < std::ssize(steps); ++s) {
    const double before = steps[s].continues ? top : kEmpty;
    tops[s] = top = std::max(tops[s], before);
    decays_[s] = before - top;
    levels_[steps[s].set / 2] = std::max(levels_[steps[s].set / 2], top);
  }
  for (Index k = 0; k < std::ssize(members); ++k) risks_[k] -= tops[members[k].step];
  for (Index s = 0; s < std::ssize(steps); ++s) shares_[s] -= levels_[steps[s].set / 2];
  for (Vector* logs : {&risks_, &decays_, &shares_}) exponentiate(*logs);
  for (Index k = 0; k < std::ssize(members); ++k) risks_[k] *= weights[members[k].row];
  for (Index s = 0; s < std::ssize(steps); ++s) decays_[s] = steps[s].continues ? decays_[s] : 0;
}

Vector RiskSets::sums(const double* v) const {
  Vector joining(decays_.size(), 0.0);
  for (Index k = 0; k < std::ssize(risks_); ++k) {
    const auto [row, step] = timeline_.members[k];
    joining[step] += v != nullptr ? risks_[k] * v[row] : risks_[k];
  }
  Vector totals(2 * levels_.size(), 0.0);
  double running = 0;
  for (Index s = 0; s < std::ssize(joining); ++s) {
    running = running * decays_[s] + joining[s];
    totals[timeline_.steps[s].set] += shares_[s] * running;
  }
  return totals;
}

void RiskSets::spread(const Vector& h, double* v) const {
  Vector remaining(decays_.size());
  double running = 0;
  for (Index s = std::ssize(remaining) - 1; s >= 0; --s) {
    remaining[s] = running += shares_[s] * h[timeline_.steps[s].set];
    running *= decays_[s];
  }
  for (Index k = 0; k < std::ssize(risks_); ++k) {
    const auto [row, step] = timeline_.members[k];
    v[row] += risks_[k] * remaining[step];
  }
}

}  // namespace regfast
