#include "solver/row_step.hpp"

#include <algorithm>

#include "core/cost.hpp"
#include "core/run.hpp"
#include "linalg/lapack.hpp"
#include "linalg/products.hpp"
#include "solver/sweeps.hpp"

namespace regfast {
namespace {

constexpr int kMostRounds = 30;
// Sweeps between two steps. They need only let columns enter and leave.
constexpr double kSweepsARound = 6;

// The identity cancels where D is lost beside A'A, so a penalty that small is overstated. The step
// then falls short along those columns, and the next round makes up for it.
double damped_l2(const Iterate& x, Index j) {
  const double l2 = x.term(j).l2;
  const double share = l2 == 0 ? 1e-8 : 1e-14 * real(x.quadratic.size());
  return std::max(l2, share * x.quadratic.curvature(j));
}

// Takes the step, or the largest fraction 2^-k of it whose projection lowers the objective. Tells
// whether it took the whole step with nothing cut off.
bool search(Iterate& x, IndexSpan free, const Vector& step) {
  const double before = x.objective();
  Vector start(free.size());
  std::ranges::transform(free, start.begin(), [&](Index j) { return x.beta[j]; });
  for (int halvings = 0;; ++halvings) {
    const double fraction = halvings < 20 ? std::ldexp(1.0, -halvings) : 0;
    bool is_cut = false;
    for (Index i = 0; i < std::ssize(free); ++i) {
      const double target = start[i] + fraction * step[i];
      x.beta[free[i]] = x.term(free[i]).piece(start[i], 0).clip(target);
      is_cut = is_cut || x.beta[free[i]] != target;
    }
    x.commit();
    if (!is_cut || x.objective() <= before) return !is_cut && halvings == 0;
  }
}

}  // namespace

Price RowStep::price(const Iterate& x, Index free, Index entering) const {
  const double n = real(x.quadratic.rows()->rows());
  const double updating = n * n * real(entering + std::abs(free - columns_)) * cost::kBlocked;
  const double factoring = n * n * n / 3 * cost::kBlocked;
  return {updating + 3 * factoring, factoring};
}

Outcome RowStep::minimise(Iterate& x) {
  double last_decrement = kInfinity;
  bool is_whole = true;
  for (int round = 0; round < kMostRounds; ++round) {
    x.refresh(x.working);
    const auto violates = [&](Index j) { return x.push(j).amount > x.floor(j); };
    const auto enters = [&](Index j) { return x.is_idle(j) && violates(j); };
    if (round > 0 && std::ranges::none_of(x.working, violates)) return Outcome::settled;
    if (!is_whole || std::ranges::any_of(x.working, enters)) {
      sweep_until(x, 0, kSweepsARound * sweep_cost(x.quadratic, x.working));
      x.refresh(x.working);
      last_decrement = kInfinity;
    }
    Indices free;
    Vector slopes;
    for (const Index j : x.working) {
      if (x.is_idle(j)) continue;
      const Push push = x.push(j);
      free.push_back(j);
      slopes.push_back(push.direction * push.amount);
    }
    if (!update(x, free)) return Outcome::approximate;
    const Vector step = solve(*x.quadratic.rows(), free, slopes);
    const double decrement = dot(step.data(), slopes.data(), std::ssize(free));
    if (decrement >= last_decrement) return Outcome::settled;
    last_decrement = decrement;
    is_whole = search(x, free, step);
  }
  return Outcome::unfinished;
}

// Rescales the kernel to the new alpha, corrects it for the columns that differ, and factors it.
bool RowStep::update(const Iterate& x, IndexSpan free) {
  const CentredMatrix& a = *x.quadratic.rows();
  const Index n = a.rows();
  const Index p = x.quadratic.size();
  const double ratio = x.alpha == alpha_ ? 1 : alpha_ / x.alpha;
  if (columns_ == 0 || !(ratio > 0.01 && ratio < 100)) {
    inverse_l2_.assign(p, 0.0);
    kernel_ = Array(n, n, 0.0);
  } else if (ratio != 1) {
    for (double& value : inverse_l2_) value *= ratio;
    for (double& value : std::span(kernel_.data, kernel_.stride * n)) value *= ratio;
  }
  Vector wanted(p, 0.0);
  for (const Index j : free) wanted[j] = 1 / damped_l2(x, j);
  Indices changed = all_indices(p);
  std::erase_if(changed,
                [&](Index j) { return std::abs(wanted[j] - inverse_l2_[j]) <= 1e-12 * wanted[j]; });
  if (changed.empty() && ratio == 1 && columns_ > 0) return true;

  constexpr Index kPanel = 256;
  constexpr double kOne = 1;
  for (Index first = 0; first < std::ssize(changed); first += kPanel) {
    const Index count = std::min(kPanel, std::ssize(changed) - first);
    const Array plain(count, n, 0.0);
    const Array weighted(count, n, 0.0);
    for (Index c = 0; c < count; ++c) {
      const Index j = changed[first + c];
      const Vector column = a.times({&j, 1}, &kOne);
      for (Index i = 0; i < n; ++i) {
        plain(c, i) = column[i];
        weighted(c, i) = column[i] * (wanted[j] - inverse_l2_[j]);
      }
      inverse_l2_[j] = wanted[j];
    }
    add_products(plain, weighted, Part::lower, kernel_);
    checkpoint();
  }
  alpha_ = x.alpha;
  factor_ = Array(n, n);
  copy(kernel_, factor_);
  for (Index i = 0; i < n; ++i) factor_(i, i) += 1;
  const bool is_definite = lapack::cholesky(factor_);
  columns_ = is_definite ? std::ssize(free) : 0;
  return is_definite;
}

Vector RowStep::solve(const CentredMatrix& a, IndexSpan free, Vector slopes) const {
  const Index k = std::ssize(free);
  Vector scaled(k);
  for (Index i = 0; i < k; ++i) scaled[i] = slopes[i] * inverse_l2_[free[i]];
  Vector dual = a.times(free, scaled.data());
  lapack::cholesky_solve(factor_, {dual.data(), a.rows(), 1, a.rows()});
  a.transpose_times(free, std::move(dual), scaled.data());
  for (Index i = 0; i < k; ++i) slopes[i] = (slopes[i] - scaled[i]) * inverse_l2_[free[i]];
  return slopes;
}

}  // namespace regfast
