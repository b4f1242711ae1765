#include "solver/steps/sweeps.hpp"

#include <algorithm>
#include <utility>

#include "core/run.hpp"
#include "core/trace.hpp"
#include "core/tuning.hpp"
#include "solver/steps/anderson.hpp"
#include "solver/steps/conjugate_run.hpp"

namespace regfast {
namespace {

Trace sweeps("sweeps");

// Minimises along each coordinate in turn. Returns the worst violation met, over what is tolerated.
double sweep(Iterate& x, IndexSpan columns, double tolerance) {
  sweeps.count();
  Quadratic& quadratic = x.quadratic;
  double worst = 0;
  for (Index k = 0; k < std::ssize(columns); ++k) {
    if (k % 32 == 0) checkpoint();
    const Index j = columns[k];
    const Term term = x.term(j);
    const double slope = quadratic.slope(j);
    if (x.beta[j] == 0 && std::abs(slope) <= term.l1) continue;
    const double next = term.prox(x.beta[j], slope, quadratic.coordinate_curvature(j));
    if (next == x.beta[j]) continue;
    worst = std::max(
        worst, term.violation(x.beta[j], slope).amount / (tolerance * x.kkt_scale(j) + x.floor(j)));
    quadratic.move(j, next - std::exchange(x.beta[j], next));
  }
  quadratic.follow(x.beta.data());
  return worst;
}

// A run of sweeps over the free columns, recorded so that it can be extrapolated.
class AndersonRun {
 public:
  explicit AndersonRun(Iterate& x)
      : x_(x),
        steps_(std::ssize(x.working), kAndersonDepth),
        points_(std::ssize(x.working), kAndersonDepth + 1),
        states_(std::ssize(x.quadratic.state()), kAndersonDepth + 1) {}

  // Records the current point as the k-th of a run over `columns`.
  void record(IndexSpan columns, Index k) {
    for (Index i = 0; i < std::ssize(columns); ++i) {
      points_(i, k) = x_.beta[columns[i]];
      if (k > 0)
        steps_(i, k - 1) = (points_(i, k) - points_(i, k - 1)) * x_.quadratic.norm(columns[i]);
    }
    std::ranges::copy(x_.quadratic.state(), states_.column(k));
  }

  // Jumps to the extrapolated point, cut off where a coefficient would change sign or leave its
  // bounds, if that lowers the objective.
  void extrapolate(IndexSpan columns) {
    const auto weights = anderson_weights(steps_.part(0, 0, std::ssize(columns), kAndersonDepth));
    if (!weights) return;
    const double before = x_.objective();
    const std::span<double> state = x_.quadratic.state();
    for (Index i = 0; i < std::ssize(state); ++i) state[i] = combine(*weights, states_, i);
    for (Index i = 0; i < std::ssize(columns); ++i) {
      const Index j = columns[i];
      const double target = combine(*weights, points_, i);
      x_.beta[j] = x_.is_free(j) ? x_.term(j).piece(x_.beta[j], 0).clip(target) : x_.beta[j];
      if (x_.beta[j] != target && !state.empty()) x_.quadratic.move(j, x_.beta[j] - target);
    }
    state.empty() ? x_.commit() : x_.quadratic.follow(x_.beta.data());
    if (x_.objective() <= before) return;
    std::copy_n(states_.column(kAndersonDepth), state.size(), x_.quadratic.state().begin());
    for (Index i = 0; i < std::ssize(columns); ++i)
      x_.beta[columns[i]] = points_(i, kAndersonDepth);
    if (state.empty()) x_.commit();
  }

 private:
  // Working from the last point keeps large weights from magnifying its rounding.
  static double combine(const AndersonWeights& weights, ConstBlock history, Index i) {
    const double last = history(i, kAndersonDepth);
    double change = 0;
    for (Index k = 1; k < kAndersonDepth; ++k) change += weights[k - 1] * (history(i, k) - last);
    return last + change;
  }

  Iterate& x_;
  Array steps_;
  Array points_;
  Array states_;
};

// Foresees the cost of convergence from its average rate, once that has had time to show.
class Forecast {
 public:
  double total(double spent, double worst) {
    if (++cycles_ == tuning::kFirstRatedCycle) first_ = {spent, worst};
    if (cycles_ < tuning::kFirstForecastCycle || worst <= 1) return spent;
    const double rate = std::log(first_.second / worst) / (spent - first_.first);
    return rate > 0 ? spent + std::log(worst) / rate : kInfinity;
  }

 private:
  Index cycles_ = 0;
  std::pair<double, double> first_;
};

}  // namespace

double sweep_cost(const Quadratic& quadratic, IndexSpan columns) {
  double total = 0;
  for (const Index j : columns) total += quadratic.update_cost(j);
  return total;
}

// Each cycle is one sweep of the working set, then a run over the columns which that left free.
SweepCost sweep_until(Iterate& x, double tolerance, double budget) {
  const double whole = sweep_cost(x.quadratic, x.working);
  AndersonRun history(x);
  Indices order = x.working;
  x.quadratic.arrange(order);
  Indices free;
  int cycles = 0;
  double spent = 0;
  Forecast forecast;
  while (true) {
    spent += whole;
    const double worst = sweep(x, order, tolerance);
    const double needed = forecast.total(spent, worst);
    if (worst <= 1 || needed > budget) {
      x.commit();
      return {spent, needed};
    }
    free.clear();
    std::ranges::copy_if(order, std::back_inserter(free),
                         [&](Index j) { return x.is_free(j) || x.term(j).is_smooth(); });
    const double each = sweep_cost(x.quadratic, free);
    // Conjugate gradients take over where a product is cheaper than a sweep, or sweeps are slow.
    const double product = x.quadratic.product_cost(free);
    if (product < each || (++cycles > tuning::kAndersonCycles && product < kInfinity)) {
      spent += product * conjugate_run(x, free, tolerance);
      continue;
    }
    history.record(free, 0);
    for (Index k = 1; k <= kAndersonDepth; ++k) {
      spent += each;
      if (sweep(x, free, tolerance) <= 1) break;
      history.record(free, k);
      if (k == kAndersonDepth) history.extrapolate(free);
    }
  }
}

}  // namespace regfast
