#include "solver/steps/face.hpp"

#include <algorithm>

#include "core/trace.hpp"
#include "core/tuning.hpp"
#include "linalg/conjugate_gradients.hpp"
#include "linalg/lapack.hpp"
#include "linalg/products.hpp"

namespace regfast {
namespace {

// Dependent groups make the matrix singular, so this share of its diagonal is added, or more if
// that is not enough. The step along their null direction is then long, and ends where one is zero.
constexpr double kLeastDamping = 1e-13;
constexpr double kDampingGrowth = 100;
constexpr int kMostDampings = 8;

Trace factors("factors of groups");
Trace iterations("conjugate gradients on groups");

double damped_diagonal(const Quadratic& quadratic, const Face& face, Index i, double damping) {
  return (quadratic.curvature(face.columns[i]) + face.diagonal[i]) * (1 + damping);
}

bool solve_whole(Quadratic& quadratic, const Face& face, double damping, Cholesky& factor,
                 Vector& step) {
  const HessianView hessian = quadratic.hessian(face.columns);
  const bool is_definite = factor.assign(face.size(), [&](Block lower) {
    hessian.gather_lower(face.columns, lower);
    for (Index i = 0; i < face.size(); ++i)
      lower(i, i) = damped_diagonal(quadratic, face, i, damping);
    for (const auto [first, size, norm] : face.groups) {
      for (Index c = first; c < first + size; ++c) {
        for (Index r = c; r < first + size; ++r) lower(r, c) -= face.u[r] * (face.u[c] / norm);
      }
    }
  });
  if (!is_definite) return false;
  step.resize(whole_lines(face.size()));
  factor.forward(step.data());
  factor.backward(step.data());
  step.resize(face.size());
  return true;
}

// Targets that have the same columns on the face. Penalties and groups span all targets, so these
// share the block M = H + D.
struct Targets {
  Indices columns;
  std::vector<Indices> places;  // on the face, for each target
  Array inverse;

  Array gathered(const Vector& values) const {
    Array out(std::ssize(columns), std::ssize(places));
    for (Index k = 0; k < out.cols; ++k)
      std::ranges::transform(places[k], out.column(k), [&](Index i) { return values[i]; });
    return out;
  }
  // Takes their part of U'M^-1 U from the capacitance.
  void subtract_overlaps(const Face& face, const Indices& group_of, Block capacitance) const {
    const Array u = gathered(face.u);
    const Array overlaps = lapack::product(lapack::plain(u), lapack::transposed(u));
    for (Index c = 0; c < u.rows; ++c) {
      const Index own = group_of[places[0][c]];
      for (Index r = 0; r < u.rows && own >= 0; ++r) {
        if (const Index g = group_of[places[0][r]]; g >= 0)
          capacitance(g, own) -= inverse(r, c) * overlaps(r, c);
      }
    }
  }
  // out = M^-1 values, in their places.
  void solve(const Vector& values, Vector& out) const {
    const Array solved = lapack::product(lapack::plain(inverse), lapack::plain(gathered(values)));
    for (Index k = 0; k < solved.cols; ++k) {
      for (Index r = 0; r < solved.rows; ++r) out[places[k][r]] = solved(r, k);
    }
  }
};

std::vector<Targets> alike_targets(const Face& face, Index p) {
  std::vector<Indices> by_target(std::ranges::max(face.columns) / p + 1);
  for (Index i = 0; i < face.size(); ++i) by_target[face.columns[i] / p].push_back(i);
  std::erase_if(by_target, [](const Indices& places) { return places.empty(); });
  std::vector<Targets> all;
  for (Indices& places : by_target) {
    Indices columns(places.size());
    std::ranges::transform(places, columns.begin(), [&](Index i) { return face.columns[i] % p; });
    auto same = std::ranges::find(all, columns, &Targets::columns);
    if (same == all.end()) same = all.insert(same, {std::move(columns), {}, {}});
    same->places.push_back(std::move(places));
  }
  return all;
}

// (M - U N^-1 U')^-1 = M^-1 + M^-1 U (N - U'M^-1 U)^-1 U'M^-1
bool solve_by_targets(Quadratic& quadratic, const Face& face, double damping, Vector& step) {
  const Index count = std::ssize(face.groups);
  Indices group_of(face.size(), -1);
  const Array capacitance(count, count, 0.0);
  for (Index g = 0; g < count; ++g) {
    std::fill_n(&group_of[face.groups[g].first], face.groups[g].size, g);
    capacitance(g, g) = face.groups[g].norm;
  }
  std::vector<Targets> all = alike_targets(face, quadratic.one_target().size());
  for (Targets& some : all) {
    const Indices& places = some.places[0];
    const Index order = std::ssize(places);
    const Array block(order, order);
    quadratic.one_target().hessian(some.columns).gather_lower(some.columns, block);
    for (Index r = 0; r < order; ++r)
      block(r, r) = damped_diagonal(quadratic, face, places[r], damping);
    if (!lapack::cholesky(block)) return false;
    some.inverse = Array(order, order, 0.0);
    for (Index r = 0; r < order; ++r) some.inverse(r, r) = 1;
    lapack::cholesky_solve(block, some.inverse);
    some.subtract_overlaps(face, group_of, capacitance);
  }
  if (count > 0 && !lapack::cholesky(capacitance)) return false;

  Vector slopes = face.slopes;
  for (const Targets& some : all) some.solve(slopes, step);
  if (count == 0) return true;
  Vector radial(count);
  std::ranges::transform(face.groups, radial.begin(), [&](Face::Group g) {
    return dot(&face.u[g.first], &step[g.first], g.size);
  });
  lapack::cholesky_solve(capacitance, as_column(radial));
  for (Index i = 0; i < face.size(); ++i)
    slopes[i] += group_of[i] < 0 ? 0 : face.u[i] * radial[group_of[i]];
  for (const Targets& some : all) some.solve(slopes, step);
  return true;
}

}  // namespace

Face::Face(const Iterate& x, const std::function<bool(Index)>& enters) {
  const Penalty& penalty = x.penalty();
  columns.reserve(x.working.size());
  pieces.reserve(x.working.size());
  for (Vector* each : {&slopes, &diagonal, &u}) each->reserve(x.working.size());
  for (IndexSpan rest = x.working; !rest.empty();
       rest = rest.subspan(penalty.block_size(rest[0]))) {
    const IndexSpan block = rest.first(penalty.block_size(rest[0]));
    const bool is_group = x.alpha * penalty.norm_weight(block[0]) > 0;
    double squares = 0;
    for (const Index j : block) squares += square(penalty.norm_weight(j) * x.beta[j]);
    if (is_group && squares == 0) continue;
    const double norm = x.alpha * std::sqrt(squares);
    const Index first = size();
    for (const Index j : block) {
      const Term own = penalty.own_term(j).scaled(x.alpha);
      const bool moves = own.is_free(x.beta[j]) || own.is_smooth() || enters(j);
      if (!moves || !(x.quadratic.norm(j) > 0)) continue;
      const double weight = x.alpha * penalty.norm_weight(j);
      const double transverse = is_group ? weight * (weight / norm) : 0;
      columns.push_back(j);
      pieces.push_back(own.piece(x.beta[j], x.beta[j] == 0 ? x.slope[j] : 0));
      u.push_back(transverse * x.beta[j]);
      diagonal.push_back(own.l2 + transverse);
      slopes.push_back(x.slope[j] - diagonal.back() * x.beta[j] - pieces.back().l1_slope);
    }
    if (is_group) groups.push_back({first, size() - first, norm});
  }
}

Vector factored_step(Quadratic& quadratic, const Face& face, Cholesky& factor) {
  Vector step = face.slopes;
  for (int trial = 0; trial < kMostDampings; ++trial) {
    const double damping = kLeastDamping * std::pow(kDampingGrowth, trial);
    factors.count();
    if (&quadratic.one_target() == &quadratic ? solve_whole(quadratic, face, damping, factor, step)
                                              : solve_by_targets(quadratic, face, damping, step))
      return step;
  }
  std::ranges::fill(step, 0.0);
  return step;
}

double factored_step_cost(Quadratic& quadratic, const Face& face) {
  Quadratic& one = quadratic.one_target();
  const double passes = &one == &quadratic ? 1 : 4;  // The inverse, and a second factor.
  double total = 0;
  double entries = 0;
  for (const Targets& some : alike_targets(face, one.size())) {
    const double order = real(std::ssize(some.columns));
    entries += passes * square(order);
    total += one.hessian_cost(some.columns) +
             passes * square(order) * (order / 6 * cost::kBlocked + cost::kSparse);
  }
  const bool fits = quadratic.affords_factor() ||
                    entries <= real(tuning::sparse_factor_room(quadratic.entries()));
  return fits ? total : kInfinity;
}

// The preconditioner is the matrix with H cut to its diagonal, which Sherman and Morrison invert.
std::pair<Vector, bool> iterated_step(Quadratic& quadratic, const Face& face, double reduction,
                                      Index most_iterations) {
  Vector inverse(face.size());
  for (Index i = 0; i < face.size(); ++i)
    inverse[i] = 1 / damped_diagonal(quadratic, face, i, kLeastDamping);
  const auto multiply = [&](ConstBlock v, Block out) {
    quadratic.rough_product(face.columns, v.data, out.data);
    for (Index i = 0; i < face.size(); ++i)
      out(i, 0) += (face.diagonal[i] + kLeastDamping / inverse[i]) * v(i, 0);
    for (const auto [first, size, norm] : face.groups)
      axpy(-dot(&face.u[first], v.data + first, size) / norm, &face.u[first], size,
           out.data + first);
  };
  const auto precondition = [&](ConstBlock v, Block out) {
    std::ranges::transform(inverse, std::span(v.data, v.rows), out.data, std::multiplies());
    for (const auto [first, size, norm] : face.groups) {
      const double capacitance =
          norm -
          weighted_squares(&face.u[first], {&inverse[first], static_cast<std::size_t>(size)});
      const double radial =
          dot(&face.u[first], out.data + first, size) / std::max(capacitance, kLeastDamping * norm);
      for (Index i = first; i < first + size; ++i) out(i, 0) += inverse[i] * face.u[i] * radial;
    }
  };
  double enough = -1;
  const auto is_done = [&](Index /*system*/, const double* /*left*/, double energy) {
    if (enough < 0) enough = square(reduction) * energy;
    return energy <= enough;
  };
  Vector step(face.size(), 0.0);
  const Descent descent =
      conjugate_gradients(multiply, precondition, is_done, most_iterations,
                          {face.slopes.data(), face.size(), 1, face.size()}, as_column(step))[0];
  iterations.count(descent.iterations);
  return {std::move(step), descent.converged};
}

}  // namespace regfast
