// Newton's step by conjugate gradients, for a large GLM with neither an L1 penalty nor bounds.
//
// The preconditioner is each predictor's own block of the Hessian where that is affordable, and the
// diagonal otherwise. Either makes the iterates free of the columns' units.
#pragma once

#include "linalg/normal_factor.hpp"
#include "quadratic/row_expansion.hpp"
#include "solver/iterate.hpp"

namespace regfast {

class SmoothStep {
 public:
  // From the centre of the expansion, until the quadratic's slopes have shrunk by `forcing` or are
  // within `tolerance` of their yardsticks.
  void minimise(Iterate& x, RowExpansion& model, double forcing, double tolerance);

  // Learns what fraction of the last step the line search took. While that is small, steps are
  // damped as by Levenberg and Marquardt, which also spares iterations.
  void adapt(double fraction);
  bool is_damped() const { return damping_ > 0; }

 private:
  void prepare(const Iterate& x, const RowExpansion& model);
  void scale_about_means(const Glm& glm, const Vector& slopes, Vector& out) const;
  void precondition(const Glm& glm, const Vector& slopes, Vector& out) const;

  Vector penalties_;  // with the damping
  double damping_ = 0;
  double step_curvature_ = 0;  // both relative to the columns' squared norms
  Vector inverse_diagonal_;
  std::vector<Array> inverse_blocks_;
  double spent_ = 0;  // on iterations, since the blocks were built
};

}  // namespace regfast
