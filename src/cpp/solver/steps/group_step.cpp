#include "solver/steps/group_step.hpp"

#include <algorithm>
#include <set>

#include "core/trace.hpp"
#include "solver/certificate.hpp"
#include "solver/ranking.hpp"
#include "solver/steps/sweeps.hpp"

namespace regfast {
namespace {

using Reach = GroupStep::Reach;

constexpr int kMostHalvings = 30;
constexpr int kCutHalvings = 2;  // that are tried beyond the first block
// What blocks a step this soon goes to zero even at a small loss, which the next step makes up.
constexpr double kNearBlock = 1e-3;
// The floor is cautious, so steps go on to this share of it for as long as they gain.
constexpr double kFloorAim = 0.01;
// A group is tiny if its norm curves the objective this many times more than the loss does.
constexpr double kTinyGroup = 1e4;

Trace group_steps("group steps");

IndexSpan block_at(const Iterate& x, Index place) {
  return IndexSpan(x.working).subspan(place, x.penalty().block_size(x.working[place]));
}

// The objective's change for a move of whole groups, or of their parts on a face. Each difference
// is formed before it is rounded, so the sign holds down to the rounding of the slopes.
double change_of(Iterate& x, const Face& face, const Vector& move) {
  Vector curved(move.size());
  x.quadratic.rough_product(face.columns, move.data(), curved.data());
  double change = dot(move, curved) / 2 - dot(move, face.slopes);
  for (Index i = 0; i < face.size(); ++i)
    change += x.alpha * x.penalty().own_term(face.columns[i]).l2 * square(move[i]) / 2;
  for (const auto [first, size, norm] : face.groups) {
    const double radial = dot(&face.u[first], &move[first], size);
    double squares = 0;  // of the move's part across the group's direction
    for (Index i = first; i < first + size; ++i) {
      const Index j = face.columns[i];
      squares +=
          square(x.alpha * x.penalty().norm_weight(j) * (move[i] - radial / norm * x.beta[j]));
    }
    const double along = norm + radial;
    const double reached = std::sqrt(square(along) + squares);
    change += along > 0 ? squares / (reached + along) : reached - along;
  }
  return change;
}

// The fraction of the step at which the first group or coefficient reaches zero.
double first_block(const Iterate& x, const Face& face, const Vector& step) {
  double fraction = 1;
  for (Index i = 0; i < face.size(); ++i) {
    const double room = face.pieces[i].end(step[i]) - x.beta[face.columns[i]];
    if (room != 0 && std::abs(room) < fraction * std::abs(step[i])) fraction = room / step[i];
  }
  for (const auto [first, size, norm] : face.groups) {
    const double radial = dot(&face.u[first], &step[first], size);
    if (norm < -fraction * radial) fraction = -norm / radial;
  }
  return fraction;
}

Vector projected_point(const Iterate& x, const Face& face, const Vector& step, double fraction) {
  constexpr double kOvershoot = 1e-10;  // so that what blocks the step does reach zero
  const double reach = fraction * (1 + kOvershoot);
  Vector point(face.size());
  for (Index i = 0; i < face.size(); ++i) {
    const double b = x.beta[face.columns[i]];
    const double far = b + reach * step[i];
    point[i] = face.pieces[i].clip(face.pieces[i].clip(far) == far ? b + fraction * step[i] : far);
  }
  for (const auto [first, size, norm] : face.groups) {
    if (norm <= -reach * dot(&face.u[first], &step[first], size))
      std::fill_n(&point[first], size, 0.0);
  }
  return point;
}

// Tries the whole step and its halves, cut off, then as far as the first block, and then halves
// that.
Reach search(Iterate& x, const Face& face, const Vector& step) {
  const double block = first_block(x, face, step);
  const double gain_to_block = block / 2 * dot(face.slopes, step);
  double fraction = 1;
  for (int trial = 0; trial < kMostHalvings; ++trial) {
    const Vector point = projected_point(x, face, step, fraction);
    Vector move(face.size());
    for (Index i = 0; i < face.size(); ++i) move[i] = point[i] - x.beta[face.columns[i]];
    const bool is_forced = fraction == block && block < kNearBlock;
    if (is_forced || change_of(x, face, move) < (fraction > block ? -gain_to_block : 0)) {
      for (Index i = 0; i < face.size(); ++i) x.beta[face.columns[i]] = point[i];
      x.commit();
      if (fraction < block) return Reach::halved;
      return block < 1 ? Reach::blocked : Reach::whole;
    }
    const double half = fraction / 2;
    fraction = fraction > block && (half < block || trial == kCutHalvings) ? block : half;
  }
  return Reach::none;
}

// Let t be the slopes with the group at zero, and c its weights in the norm. t less the L1 part,
// over c^2, is the steepest ray, and zero is the best point if the norm of the same over c is at
// most one.
bool reseed(Iterate& x, IndexSpan group) {
  const Index size = std::ssize(group);
  const Penalty& penalty = x.penalty();
  Vector now(size);
  Vector t(size, 0.0);
  std::ranges::transform(group, now.begin(), [&](Index j) { return x.beta[j]; });
  if (std::ranges::count(now, 0.0) < size) x.quadratic.rough_product(group, now.data(), t.data());
  double present_gain = -dot(now, t) / 2 - penalty.value(x.alpha, group, x.beta.data());
  Vector ray(size);
  double squares = 0;
  for (Index k = 0; k < size; ++k) {
    const Index j = group[k];
    t[k] += x.quadratic.slope(j);
    present_gain += t[k] * now[k];
    const Violation excess = penalty.own_term(j).scaled(x.alpha).violation(0, t[k]);
    const double weight = x.alpha * penalty.norm_weight(j);
    ray[k] = x.quadratic.norm(j) > 0 ? std::max(excess.amount, 0.0) / weight : 0;
    squares += square(ray[k]);
    ray[k] *= excess.direction / weight;
  }

  const double rate = std::max(squares - std::sqrt(squares), 0.0);
  double length = 0;
  if (rate > 0) {
    Vector curved(size);
    x.quadratic.rough_product(group, ray.data(), curved.data());
    double curvature = dot(ray, curved);
    for (Index k = 0; k < size; ++k)
      curvature += x.alpha * penalty.own_term(group[k]).l2 * square(ray[k]);
    length = curvature > 0 ? rate / curvature : 0;
  }
  if (!(length * rate / 2 > present_gain)) return false;
  for (Index k = 0; k < size; ++k)
    x.quadratic.move(group[k], (x.beta[group[k]] = length * ray[k]) - now[k]);
  return true;
}

// The worst violations over what is tolerated: on the face, and of each group at zero that fails.
struct GroupViolations {
  GroupViolations(Iterate& x, double tolerance) {
    x.refresh(x.working);
    for (Index place = 0; place < std::ssize(x.working); place += std::ssize(block_at(x, place))) {
      const IndexSpan block = block_at(x, place);
      const bool is_zero = x.alpha * x.penalty().norm_weight(block[0]) > 0 &&
                           std::ranges::all_of(block, [&](Index j) { return x.beta[j] == 0; });
      double own = 0;
      for (const Index j : block) {
        const KktTest test = KktTest::of(x, j);
        if (test.amount <= 0) continue;
        const double floor = x.is_free(j) ? kFloorAim * test.floor : test.floor;
        own = std::max(own, test.amount / (tolerance * test.scale + floor));
        is_passable = is_passable && test.passes(tolerance);
      }
      if (!is_zero) {
        on_face = std::max(on_face, own);
        active.push_back(place);
      } else if (own > 1) {
        outsiders.push_back({own, place});
      }
    }
  }

  bool is_passable = true;  // whether the certificate would accept them all
  double on_face = 0;
  Indices active;  // the places of blocks in the working set, like the next
  std::vector<Ranked> outsiders;
};

bool is_tiny(const Iterate& x, IndexSpan group) {
  double norm = 0;
  double loss = 0;
  for (const Index j : group) {
    norm += square(x.penalty().norm_weight(j) * x.beta[j]);
    loss += x.quadratic.curvature(j) * square(x.beta[j]);
  }
  return x.alpha * std::sqrt(norm) > kTinyGroup * loss;
}

// Newton's method can hardly turn or grow a tiny group, and any group may have spoilt a step that
// was halved. A group at zero waits while the face violates more, as it may not once the face has
// moved.
bool sweep_groups(Iterate& x, GroupViolations violations, Reach last, bool admits) {
  bool has_moved = false;
  for (const Index place : violations.active) {
    const IndexSpan group = block_at(x, place);
    if (last == Reach::blocked || !(x.alpha * x.penalty().norm_weight(group[0]) > 0)) continue;
    if (last != Reach::whole || is_tiny(x, group)) has_moved |= reseed(x, group);
  }
  keep_highest(violations.outsiders, tuning::most_entering(std::ssize(violations.active)));
  std::ranges::sort(violations.outsiders, std::less());
  for (const auto [violation, place] : violations.outsiders) {
    if (admits && violation > violations.on_face) has_moved |= reseed(x, block_at(x, place));
  }
  if (has_moved) x.commit();
  return has_moved;
}

}  // namespace

StepStatus GroupStep::minimise(Iterate& x, double tolerance) {
  double last_worst = kInfinity;
  Reach last = Reach::whole;
  bool had_admitted = false;
  for (int round = 0; round < tuning::kMostRounds; ++round) {
    checkpoint();
    // With a factor, the last digits cost one more step.
    if (is_factored_ && fidelity_ == Fidelity::exact)
      tolerance = std::min(tolerance, tuning::kExactTolerance);
    const GroupViolations violations(x, tolerance);
    double worst = violations.on_face;
    for (const Ranked& outsider : violations.outsiders) worst = std::max(worst, outsider.score);
    const bool has_halved = worst <= std::exchange(last_worst, worst) / 2;
    if (worst <= 1 || (violations.is_passable && !has_halved))
      return is_factored_ && fidelity_ == Fidelity::model ? StepStatus::solved
                                                          : StepStatus::approximate;

    // What has just blocked a step would zigzag in and out, so entry waits for a whole one, or
    // none.
    const bool admits = last == Reach::none || last == Reach::whole;
    const bool has_swept = sweep_groups(x, violations, last, admits);
    // No step could be taken, even with every violator let in.
    if (!has_swept && last == Reach::none && had_admitted) return StepStatus::stalled;
    had_admitted = admits;
    last = descend(x, admits ? tolerance : kInfinity);
  }
  return StepStatus::unfinished;
}

// Coefficients at a kink join the face if they violate by more than this, unless the step would
// then push them back.
Reach GroupStep::descend(Iterate& x, double tolerance) {
  x.refresh(x.working);
  std::set<Index> refused;
  while (true) {
    const Face face(x, [&](Index j) {
      return x.violation(j).amount > tolerance * x.kkt_scale(j) + x.floor(j) &&
             !refused.contains(j);
    });
    if (face.size() == 0) return Reach::none;
    group_steps.count();
    const Vector step = newton_step(x, face);
    const auto before = refused.size();
    for (Index i = 0; i < face.size(); ++i) {
      if (step[i] != 0 && face.pieces[i].end(step[i]) == x.beta[face.columns[i]])
        refused.insert(face.columns[i]);
    }
    if (refused.size() == before) return search(x, face, step);
  }
}

// Conjugate gradients get as long as the factor would take, and are not tried again at a size where
// that was too short.
Vector GroupStep::newton_step(Iterate& x, const Face& face) {
  const double affordable =
      factored_step_cost(x.quadratic, face) / sweep_cost(x.quadratic, face.columns);
  is_factored_ = affordable <= iterations_needed_;
  if (is_factored_) return factored_step(x.quadratic, face, factor_);
  const double limit = std::min(affordable, tuning::kMostGroupIterations);
  auto [step, has_converged] =
      iterated_step(x.quadratic, face, tuning::kGroupReduction, static_cast<Index>(limit));
  if (!has_converged)
    iterations_needed_ = 2 * std::min(affordable, std::max(limit, iterations_needed_));
  return std::move(step);
}

}  // namespace regfast
