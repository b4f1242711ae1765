#include "solver/steps/conjugate_run.hpp"

#include <algorithm>

#include "core/trace.hpp"
#include "core/tuning.hpp"
#include "linalg/conjugate_gradients.hpp"

namespace regfast {
namespace {

Trace iterations("conjugate gradients on a support");

}  // namespace

double conjugate_run(Iterate& x, IndexSpan free, double tolerance) {
  const Index size = std::ssize(free);
  Vector slopes(size);
  Vector start(size);
  Vector l2(size);
  Vector tolerated(size);
  x.quadratic.slopes(free, slopes.data());
  for (Index k = 0; k < size; ++k) {
    const Index j = free[k];
    const Term term = x.term(j);
    start[k] = x.beta[j];
    l2[k] = term.l2;
    slopes[k] -= term.l2 * start[k] + term.piece(start[k], 0).l1_slope;
    tolerated[k] = (tolerance * x.kkt_scale(j) + x.floor(j)) / 2;
  }
  const double before = x.objective();

  const auto precondition = x.quadratic.preconditioner(free, l2);
  Vector step(size, 0.0);
  double enough = -1;
  const Descent descent = conjugate_gradients(
      [&](ConstBlock v, Block out) {
        x.quadratic.rough_product(free, v.data, out.data);
        kernels().doubles.add_weighted({v.data, 0}, 1, l2.data(), size, out.data);
      },
      [&](ConstBlock v, Block out) {
        std::copy_n(v.data, size, out.data);
        precondition(out.data);
      },
      [&](Index /*system*/, const double* left, double energy) {
        if (enough < 0) enough = square(tuning::kConjugateReduction) * energy;
        return energy <= enough ||
               std::equal(left, left + size, tolerated.begin(),
                          [](double slope, double most) { return std::abs(slope) <= most; });
      },
      tuning::kMostConjugateIterations, as_column(slopes), as_column(step))[0];
  iterations.count(descent.iterations);

  double products = real(descent.iterations) + 0.5;
  // The projection may spoil a long step. The last fraction gives up.
  for (const double fraction : {1.0, 0.4, 0.1, 0.0}) {
    bool is_clipped = false;
    for (Index k = 0; k < size; ++k) {
      const double target = start[k] + fraction * step[k];
      x.beta[free[k]] = x.term(free[k]).piece(start[k], 0).clip(target);
      is_clipped = is_clipped || x.beta[free[k]] != target;
    }
    x.commit();
    products += 0.5;
    if ((descent.converged && !is_clipped) || x.objective() <= before * (1 + kObjectiveRounding))
      break;
  }
  return products;
}

}  // namespace regfast
