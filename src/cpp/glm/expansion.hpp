// A GLM's loss to second order about a centre, as a Quadratic that Newton's method moves along.
//
// At the centre its value and slopes are the loss's own, so the solver's checks and certificate
// hold for the GLM. Its Hessian may be that of an earlier centre, for as long as that serves.
#pragma once

#include <utility>

#include "core/tuning.hpp"
#include "glm/glm.hpp"
#include "quadratic/quadratic.hpp"

namespace regfast {

class RowExpansion;

class Expansion : public Quadratic {
 public:
  const Glm& glm() const { return glm_; }
  void set(IndexSpan support, const double* coefs) override;

  bool has_accurate_products() const override { return true; }
  Indices aliases(Index j) const override;

  double residual_norm() override { return rounding_scale(0); }
  double rounding_scale(double coefficient_magnitude) const override;
  // The rounding in a trial's change of the loss, from that of the residual at the centre and from
  // sum_j |a_j d_j| for the move d.
  virtual double trial_rounding(double noise, double move_magnitude) const;

  double centre_loss() const { return totals_.loss; }
  virtual double centre_slope(Index j) = 0;
  // The loss at a fraction of the way from the centre to the point last `set`. A trial overwrites
  // the centre's slopes, so one must be accepted, if only that of fraction zero.
  virtual double try_step(double fraction) = 0;
  // The most that the whole way changes a linear predictor, in the loss's unit.
  virtual double step_size() = 0;
  // Makes the last trial the centre. These are its coefficients.
  void accept(IndexSpan support, const double* coefs);

  // Stands in for a trial at the point last `set`, where these sums are known already.
  virtual void foretell(const Sums& sums) = 0;
  // The sums at the centre, where the point must be.
  virtual Sums centre_sums() = 0;

  // Has the next `prepare_hessian` take it afresh.
  void outdate() { is_outdated_ = true; }
  // Readies the Hessian for moves of these coefficients from the centre. Tells whether it is new.
  bool prepare_hessian(IndexSpan working);

  // Whether some row is fitted so well that its slope is lost among the others'.
  virtual bool has_saturated_rows() const { return false; }

  // The cost of taking the Hessian afresh, over that of one step with it.
  virtual double renewal_cost(IndexSpan working) const = 0;
  // The share of the tolerance to solve to.
  virtual double aim() const { return tuning::kAim; }
  // This, if the rows are at hand.
  virtual RowExpansion* with_rows() { return nullptr; }
  // This, if its Hessian is known only through the rows. Null if the whole matrix is at hand.
  virtual RowExpansion* as_matrix_free() { return nullptr; }

 protected:
  // The loss at a point, and the mean over predictors of the rows' total curvature.
  struct LossAndCurvature {
    double loss;
    double curvature;
  };
  // Under a gauge the diagonal part of the curvature sums to the weight.
  static LossAndCurvature totals_of(const Glm& glm, const Sums& sums) {
    return {sums.loss, glm.loss().has_gauge() ? 1 / real(glm.predictors) : sums.curvatures[0]};
  }
  // Starts from the model without coefficients, whose curvature sets the scale of the slopes.
  Expansion(const Glm& glm, LossAndCurvature null, Vector intercepts);

  void renew_curvature(Index j, double curvature);
  double null_curvature() const { return null_curvature_; }
  double total_curvature() const { return totals_.curvature; }
  // The point last `set` less the centre: where it differs, and by how much.
  const Indices& moved() const { return moved_; }
  const Vector& moves() const { return moves_; }
  // The centre and that move, for all coefficients.
  Vector whole_centre() const { return scattered(centre_support_, centre_coefs_.data()); }
  Vector whole_move() const { return scattered(moved_, moves_.data()); }
  Vector scattered(IndexSpan some, const double* values) const;

  // Called when the point or the centre has changed, and when the Hessian has.
  virtual void on_jump(bool is_new_centre) = 0;
  virtual void on_prepare(IndexSpan working, bool is_new) = 0;

 private:
  // Makes the last trial the centre.
  virtual LossAndCurvature keep_trial() = 0;

  const Glm& glm_;
  LossAndCurvature totals_;
  double null_curvature_;
  Indices centre_support_;
  Vector centre_coefs_;
  Vector scratch_;  // zero between uses
  Indices moved_;
  Vector moves_;
  bool is_outdated_ = true;
};

// The expansion of a GLM whose rows lie elsewhere. Each trial is one pass over them.
std::unique_ptr<Expansion> chunked_expansion(const Glm& glm, NewtonSums null, Vector intercepts);

}  // namespace regfast
