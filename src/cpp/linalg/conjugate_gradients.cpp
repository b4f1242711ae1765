#include "linalg/conjugate_gradients.hpp"

#include <algorithm>
#include <utility>

#include "core/run.hpp"
#include "linalg/kernels.hpp"
#include "linalg/products.hpp"

namespace regfast {

// The systems that are still open lie side by side at the front.
std::vector<Descent> conjugate_gradients(const LinearMap& multiply, const LinearMap& precondition,
                                         const StoppingTest& is_done, Index most_iterations,
                                         ConstBlock right_sides, Block x) {
  const Index size = x.rows;
  const Array residuals = copy_of(right_sides);
  const Array directions(size, x.cols, 0.0);
  const Array mapped(size, x.cols);
  Vector energies(x.cols, kInfinity);
  Indices open = all_indices(x.cols);
  std::vector<Descent> descents(x.cols);
  const auto front = [&](Block all) { return all.columns(0, std::ssize(open)); };
  const auto close = [&](Index c, Descent descent) {
    descents[std::exchange(open[c], open.back())] = descent;
    open.pop_back();
    if (c == std::ssize(open)) return;
    for (const Array* all : {&residuals, &directions})
      std::copy_n(all->column(std::ssize(open)), size, all->column(c));
  };

  for (Index iteration = 0; !open.empty(); ++iteration) {
    checkpoint();
    precondition(front(residuals), front(mapped));
    for (Index c = std::ssize(open) - 1; c >= 0; --c) {
      const double energy = dot(residuals.column(c), mapped.column(c), size);
      const bool has_converged = is_done(open[c], residuals.column(c), energy);
      const double beta = energy / std::exchange(energies[open[c]], energy);
      for (Index j = 0; j < size; ++j) directions(j, c) = mapped(j, c) + beta * directions(j, c);
      if (has_converged || iteration == most_iterations) close(c, {iteration, has_converged});
    }
    if (open.empty()) break;

    multiply(front(directions), front(mapped));
    for (Index c = std::ssize(open) - 1; c >= 0; --c) {
      const double step = energies[open[c]] / dot(directions.column(c), mapped.column(c), size);
      if (step > 0 && step < kInfinity) {
        axpy(step, directions.column(c), size, x.column(open[c]));
        axpy(-step, mapped.column(c), size, residuals.column(c));
      } else {
        close(c, {iteration, false});
      }
    }
  }
  return descents;
}

}  // namespace regfast
