// A GLM's loss to second order about a centre, as a Quadratic that Newton's method moves along.
//
// At the centre its value and slopes are the loss's own, so the solver's checks and certificate
// hold for the GLM. Its Hessian may be that of an earlier centre, for as long as that serves.
#pragma once

#include <utility>

#include "quadratic/glm.hpp"
#include "quadratic/quadratic.hpp"

namespace regfast {

class Expansion : public Quadratic {
 public:
  const Glm& glm() const { return glm_; }
  Expansion* expansion() override { return this; }
  void set(IndexSpan support, const double* coefs) override;

  double residual_terms(double coefficient_terms) const override;
  // The rounding of the loss, given that of the residual.
  double loss_rounding(double noise) const;

  // The loss at the centre, and at a fraction of the way from there to the point last `set`.
  double centre_loss() const { return centre_.loss; }
  // A trial overwrites the centre's slopes, so one must be accepted, if only that of fraction zero.
  double try_step(double fraction);
  // The most that the whole way changes a linear predictor.
  double step_size();
  // Makes the last trial the centre. These are its coefficients.
  void accept(IndexSpan support, const double* coefs);

  // Newton's step for a single intercept alone, from the centre, and its slope there.
  std::pair<double, double> intercept_step() const;

  // Has the next `focus` take the Hessian afresh.
  void outdate() { is_outdated_ = true; }
  // Readies the Hessian for moves of these coefficients from the centre. Tells whether it is new.
  bool focus(IndexSpan working);
  const RowHessians& row_hessians() const { return hessians_; }

  // The cost of taking the Hessian afresh, over that of one step with it.
  virtual double renewal_cost(IndexSpan working) const = 0;
  // Whether the whole Hessian is at hand.
  virtual bool is_complete() const = 0;

 protected:
  // Starts from `null`, the loss without coefficients, whose curvature sets the scale of the
  // slopes.
  Expansion(const Glm& glm, Evaluation null, Vector intercepts);

  const Evaluation& centre() const { return centre_; }
  // The point last `set`, less the centre: as coefficients, and as linear predictors.
  const Indices& moved() const { return moved_; }
  const Vector& moves() const { return moves_; }
  ConstBlock shift();

 private:
  // Called when the point or the centre has changed, and when the Hessian has.
  virtual void on_jump(bool is_new_centre) = 0;
  virtual void on_focus(IndexSpan working, bool is_new) = 0;

  const Glm& glm_;
  Evaluation centre_;
  double null_curvature_;
  double curvature_;  // the mean over predictors of the rows' total

  Array trial_eta_;
  double trial_loss_ = 0;
  Indices centre_support_;
  Vector centre_coefs_;
  Vector scratch_;  // zero between uses
  Indices moved_;
  Vector moves_;
  Array shift_;
  bool has_shift_ = false;
  RowHessians hessians_;
  bool is_outdated_ = true;
};

// The expansion that keeps the whole Hessian, and the one that keeps the rows' slopes.
std::unique_ptr<Expansion> gram_expansion(const Glm& glm, Evaluation null, Vector intercepts);
std::unique_ptr<Expansion> residual_expansion(const Glm& glm, Evaluation null, Vector intercepts);

}  // namespace regfast
