// The current point of a solve: its coefficients, its working set, and the slopes known there.
//
// Invariant: the coefficients are feasible, and zero outside the working set.
#pragma once

#include "penalty/penalty.hpp"
#include "quadratic/quadratic.hpp"

namespace regfast {

// Without an L1 penalty, a violation is measured against this share of |a_j| |y|.
inline constexpr double kUnpenalisedScale = 1e-3;

// The relative error of an objective, as the sum of many rows leaves it.
inline constexpr double kObjectiveRounding = 1e-12;

class Iterate {
 public:
  Iterate(Quadratic& quadratic, Penalty& penalty, Vector start);

  Penalty& penalty() const { return *penalty_; }
  void reweight(Penalty& penalty);
  // Commits the nearest feasible point. The working set becomes its support and the last one's.
  void move_to(const Vector& point);

  Term term(Index j) const { return terms_[j].scaled(alpha); }
  bool is_free(Index j) const { return terms_[j].is_free(beta[j]); }
  Violation violation(Index j) const { return term(j).violation(beta[j], slope[j]); }

  // Tells the quadratic that `beta` has changed, which outdates all slopes.
  void commit();
  // Brings the slopes and local terms of these columns up to date.
  void refresh(IndexSpan columns);

  // The non-zero coefficients, as of the last commit.
  const Indices& support() const { return support_; }
  const Vector& coefs() const { return coefs_; }
  double objective() { return quadratic.loss() + penalty_->value(alpha, working, beta.data()); }

  // A copy of the last commit, to which `revert_if_worse` can return. It is for the exact steps,
  // which move no group.
  struct Snapshot {
    Indices support;
    Vector coefs;
    double ceiling;  // its objective, plus rounding
  };
  Snapshot snapshot();
  bool revert_if_worse(const Snapshot& snapshot);

  // What a column's violation is measured against. For a quadratic loss:
  //
  //   l1_j                            with an L1 penalty
  //   u_j = 0.001 |a_j| |y|           without: a small slope for such a column and target
  //
  // A GLM's loss flattens out, and its slopes and curvature vanish with it. Along some directions
  // only the L2 penalty then curves at all. So where alpha > 0 a GLM replaces u_j by the least of
  //
  //   u_j min(1, 10 loss / null loss)
  //   10 alpha sqrt(l2_j) rms_k(sqrt(l2_k) b_k)     a typical gradient of the L2 penalty
  //
  // and it caps every scale by a ceiling: see Newton::set_ceilings.
  double kkt_scale(Index j) const {
    const double l1 = even_term(j).l1;
    if (tightening.ceilings.empty()) return l1 > 0 ? l1 : unpenalised_scale(j);
    return std::min(l1 > 0 ? l1 : tightened_scale(j), tightening.ceilings[j]);
  }
  double unpenalised_scale(Index j) const {
    return kUnpenalisedScale * quadratic.norm(j) * quadratic.target_norm();
  }

  // The rounding error of the residual y - A b, in norm, and the error that it gives a slope. No
  // violation below that floor can be told from zero.
  double noise() const { return noise_; }
  double floor(Index j) const { return noise_ * quadratic.active_norm(j); }
  // Whether an error of this size in a slope could hide a gain. It cannot if it is a tiny fraction
  // of the L1 penalty, for the duality gap is then at most that fraction of the penalty.
  bool can_hide_gain(Index j, double error) const {
    return error > kHarmlessError * even_term(j).l1;
  }
  // Whether a column's slope is too near its floor to show that the column should stay where it is.
  bool is_in_doubt(Index j, Violation violation) const {
    return violation.amount > -floor(j) && can_hide_gain(j, floor(j));
  }
  // Whether a column's penalty is too weak for its slope to bound what it could gain. Among such
  // columns, a nearly dependent direction can hide a large gain behind tiny slopes.
  bool is_weak(Index j) const {
    const Term own = even_term(j);
    return own.l1 < kWeakL1 * floor(j) && own.l2 < kWeakL2 * square(quadratic.norm(j)) &&
           !own.is_fixed();
  }

  Quadratic& quadratic;
  double alpha = 0;
  Vector beta;
  Vector slope;
  Indices working;

  // What a GLM adds to `kkt_scale`.
  struct Tightening {
    Vector ceilings;        // one for each coefficient, or none for a quadratic loss
    double loss_share = 1;  // the loss at hand, over the null loss
  } tightening;

 private:
  static constexpr double kHarmlessError = 1e-8;
  // Penalties are weak below these multiples of the floor, and of the column's curvature.
  static constexpr double kWeakL1 = 1e6;
  static constexpr double kWeakL2 = 1e-10;

  Term even_term(Index j) const { return even_terms_[j].scaled(alpha); }
  double tightened_scale(Index j) const;
  double committed_objective(double loss) const;

  Penalty* penalty_ = nullptr;
  const Term* terms_ = nullptr;
  const Term* even_terms_ = nullptr;
  Indices support_;
  Vector coefs_;
  double noise_ = 0;
  double typical_shrinkage_ = 0;  // the root mean square of sqrt(l2_j) b_j on the support
  Index version_ = 0;             // counts the commits
  double committed_alpha_ = 0;
  Indices slope_versions_;
  Buffer<Index> stale_;
  Vector fresh_;
};

}  // namespace regfast
