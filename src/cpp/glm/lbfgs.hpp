// What L-BFGS knows of a GLM under an L2 penalty: its last few secants, over an initial Hessian.
#pragma once

#include "glm/initial_hessian.hpp"
#include "linalg/secants.hpp"
#include "solver/iterate.hpp"

namespace regfast {

class Lbfgs {
 public:
  // `null_curvature` is the scale of the rows' total curvature.
  Lbfgs(const Glm& glm, double null_curvature);

  // Carries the secants over to this penalty.
  void set_penalty(const Terms& terms, double alpha);
  double penalty(const Vector& coefs) const;
  // From the slopes of the loss. A coefficient that cannot move has none.
  Vector objective_slopes(const Vector& coefs, Vector slopes) const;

  // The quasi-Newton step, given each predictor's total curvature.
  Vector direction(Vector slopes, Vector curvatures);
  Secants& secants() { return secants_; }

  // The KKT scales follow the point, but are dear. So they are read from the iterate now and then,
  // and `violation` gives the worst slope over what was then tolerated of it.
  void tolerate(const Iterate& x, double tolerance);
  double violation(const Vector& slopes) const;

 private:
  const Glm& glm_;
  double least_curvature_;
  InitialHessian initial_;
  Secants secants_;
  Vector inverse_tolerated_;
};

}  // namespace regfast
