// A cheap model of a GLM's Hessian, from which L-BFGS starts.
//
// For predictor k it is c_k S + diag(l2), where c_k is the rows' total curvature and S is the
// covariance of X, which all predictors and alphas share. S is a diagonal, plus a few leading
// directions if X is dense, so the Woodbury identity inverts it.
#pragma once

#include <map>

#include "data/low_rank.hpp"
#include "glm/factor_directions.hpp"
#include "penalty/term.hpp"

namespace regfast {

class InitialHessian {
 public:
  explicit InitialHessian(const Glm& glm);

  void set_penalty(const Terms& terms, double alpha);
  // The L2 weights of the columns and then of an intercept, and the columns that cannot move.
  const Vector& l2() const { return l2_; }
  const Indices& held() const { return held_; }

  // Overwrites slopes with the step that they ask for, at these curvatures.
  void solve(const Vector& curvatures, Vector& slopes);

 private:
  // (c S + diag(l2))^-1 = diag(d) - W W'
  struct Inverse {
    Vector diagonal;
    Array correction;
  };

  const Inverse& inverse_at(int octave);
  void solve_columns(const Indices& predictors, const Inverse& inverse, Vector& slopes) const;

  const Glm& glm_;
  std::shared_ptr<const LowRankMoments> covariance_;
  FactorDirections factors_;
  Vector diagonal_;  // of S, damped
  Vector l2_;
  Indices held_;
  std::map<int, std::shared_ptr<Inverse>> inverses_;  // by the power of two that is nearest to c
};

}  // namespace regfast
