// L-BFGS for a large GLM whose columns are all held by an L2 penalty.
//
// It costs one read of X an iteration, and needs few if its initial Hessian knows the covariance of
// X. Near separation it needs many, but most rows have no curvature. A run of iterations on the
// other rows then gives the direction for one on all.
//
// Its answer is only a guess for Newton's method, which checks it in double precision, and goes on
// from there if it has to.
#pragma once

#include "glm/gradient.hpp"
#include "glm/lbfgs.hpp"
#include "glm/row_expansion.hpp"
#include "solver/iterate.hpp"

namespace regfast {

class QuasiNewton {
 public:
  QuasiNewton(Iterate& x, const RowExpansion& model);

  // Readies it for the iterate's alpha, and for at most this many reads of X.
  void begin(double passes);
  // Moves the iterate from the model's centre, where its slopes are fresh, and commits it. Tells
  // whether it seems to be within the tolerance.
  bool minimise(double tolerance);
  // Frees its secants.
  void end() { lbfgs_.secants().clear(); }

 private:
  // The loss, and the same with the penalty at the iterate.
  struct Objective {
    Gradient gradient;
    double value = 0;
    Vector slopes = {};
  };

  void add_penalty(Objective& at) const;
  void renew_tolerated(const Objective& at, double tolerance);
  double violation(const Objective& at) const { return lbfgs_.violation(at.slopes); }
  double price(Index rows) const;
  Vector direction(const Objective& at) {
    return lbfgs_.direction(at.slopes, at.gradient.curvatures);
  }
  Vector descend_on_curved_rows(const Objective& whole);
  bool search(Objective& at, Vector move);

  Iterate& x_;
  const RowExpansion& model_;
  const Glm& glm_;
  Lbfgs lbfgs_;
  Index all_rows_ = 0;
  double budget_ = 0;  // in iterations on all rows
};

}  // namespace regfast
