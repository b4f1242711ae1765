// The expansion of a GLM whose rows are at hand. It keeps their linear predictors, so that a trial
// along a line does not read X.
#pragma once

#include <optional>
#include <utility>

#include "glm/expansion.hpp"

namespace regfast {

class RowExpansion : public Expansion {
 public:
  RowExpansion(const Glm& glm, Evaluation null, Vector intercepts);

  double try_step(double fraction) override;
  double trial_rounding(double noise, double move_magnitude) const override;
  double step_size() override { return glm().step_size(eta_move()); }
  void foretell(const Sums& sums) override { foretold_ = sums; }
  Sums centre_sums() override;
  bool has_saturated_rows() const override;

  RowExpansion* with_rows() final { return this; }
  // The reads of X that L-BFGS may take before Newton's method would have been the cheaper.
  virtual double quasi_newton_passes() const { return kInfinity; }

  // Newton's step for a single intercept alone, from the centre, and its slope there.
  std::pair<double, double> intercept_step() const;
  const Curvature& row_curvature() const { return *curvature_; }

  // If the centre was foretold, this reads X.
  const Evaluation& centre() const;
  // Frees the rows of the last trial.
  void release_rows();

 protected:
  // The slopes of all coefficients at the centre.
  void correlate_centre(double* out) const;
  bool has_curvature() const { return curvature_ != nullptr; }
  // The move from the centre, in the linear predictors.
  ConstBlock eta_move();

  void on_jump(bool /*is_new_centre*/) override { has_eta_move_ = false; }
  void on_prepare(IndexSpan working, bool is_new) override;

 private:
  static LossAndCurvature totals_of(const Evaluation& at);
  static LossAndCurvature null_totals_of(const Evaluation& at);
  LossAndCurvature keep_trial() override;
  void measure_centre() const;

  mutable Evaluation centre_;
  mutable bool has_centre_ = true;
  std::optional<Sums> foretold_;  // for the next centre
  Vector known_slopes_;           // at this one, if it was foretold
  Array trial_eta_;
  double trial_loss_ = 0;
  mutable double largest_eta_ = 0;  // at the centre
  Array eta_move_;
  bool has_eta_move_ = false;
  std::unique_ptr<Curvature> curvature_;
};

// The expansion that keeps the whole Hessian, and the one that keeps the rows' slopes.
std::unique_ptr<Expansion> gram_expansion(const Glm& glm, Evaluation null, Vector intercepts);
std::unique_ptr<Expansion> residual_expansion(const Glm& glm, Evaluation null, Vector intercepts);

}  // namespace regfast
