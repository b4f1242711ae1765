// Proximal Newton over the working set: minimise the expansion with its penalty, search the line to
// that point, and expand again. The Router minimises the expansion or, for a large smooth problem,
// conjugate gradients do. Under an L2 penalty, L-BFGS goes first, and as a rule leaves no step to
// take.
//
// Small slopes prove a point optimal only for columns that a penalty holds. Where some are weak,
// the method also needs a step that resolves them, and whose Newton decrement is small.
//
// The steps between two checks of all columns end in one of five ways.
//
//   converged     the violations are within the tolerance, and the last step was short
//   at rounding   no violation is clearly above its floor, and the columns are not drifting
//   unbounded     the loss has no minimum (see Drift), and a step gains less than the tolerance
//   stalled       with a new Hessian, a step was null or several in a row gained nothing
//   unfinished    the steps ran out
//
// The first three are reported as `approximate`, and the first two wait for any weak columns.
//
// Lee, Sun and Saunders (2014), "Proximal Newton-type methods for minimizing composite functions".
#pragma once

#include "glm/drift.hpp"
#include "glm/line_search.hpp"
#include "glm/quasi_newton.hpp"
#include "glm/smooth_step.hpp"
#include "solver/router.hpp"

namespace regfast {

// Whether there is neither an L1 penalty nor a bound, but for a few columns that are held at zero.
bool is_smooth_problem(const Glm& glm, Penalty& penalty);

class Newton final : public Subsolver {
 public:
  // Moves the expansion's centre to the iterate.
  Newton(Iterate& x, Expansion& model);

  double begin(double last_alpha, Stopping stopping) override;
  StepStatus minimise(StepRequest request) override;
  bool accepts(Certificate& certificate, const Check& check) override;
  void on_guess() override { search_.try_jump(); }
  void on_reweight() override;
  bool wants_all_columns() const override { return is_smooth_; }
  double stage_tolerance() const override { return tuning::kStageTolerance; }

  Drift& drift() { return drift_; }
  Index most_steps() const { return most_steps_; }
  bool suits_quasi_newton() const;

  // For a Lookahead. Moves the iterate and the centre to a point whose sums are known, with every
  // column in the working set.
  void place(double alpha, const Vector& coefs, const Sums& sums, Stopping stopping);
  double violation() { return measure().clear; }
  void renew_hessian();
  // Moves the iterate to the expansion's minimum, and leaves the centre.
  void minimise_expansion(double tolerance);

 private:
  // The worst relative violations in the working set.
  struct Violations {
    double clear = 0;  // of those that are clearly more than rounding
    double any = 0;    // of those above the floor at all
    bool is_rounding = true;
  };
  struct Step {
    bool has_new_hessian = true;
    bool is_factored = false;
    bool is_resolved = true;  // whether it could see along every direction of the weak columns
    bool is_short = false;
    double size = 0;
    double fraction = 0;  // that the line search took
  };

  void read_penalty();
  void set_ceilings();
  Violations measure();
  bool solve_by_quasi_newton(double tolerance);
  Step take_step(double tolerance, double forcing, double violation, bool is_new_alpha);
  bool minimise_model(double tolerance, bool is_new_alpha);
  void step_intercept(double tolerance);
  double decrement() const;
  bool must_quit() const { return quits_if_unbounded_ && drift_.is_unbounded(); }
  bool has_vanished() const;
  bool has_weak_columns() const;
  bool may_hide_gain() const { return has_weak_columns() && !has_vanished(); }
  // Also counts the steps in a row that gained nothing.
  bool has_stalled(const Step& step, const Violations& before, const Violations& after,
                   double tolerance);
  bool is_finished(const Step& step, const Violations& before, const Violations& after,
                   double tolerance) const;

  Iterate& x_;
  Expansion& model_;
  const Glm& glm_;
  LineSearch search_;
  Router router_;
  SmoothStep smooth_step_;
  std::optional<QuasiNewton> quasi_newton_;
  Drift drift_;

  bool is_smooth_ = false;
  // The least KKT scale over origin, of the columns with an L1 penalty at alpha = 1, and the rest.
  double least_l1_scale_ = kInfinity;
  double least_unpenalised_scale_ = kInfinity;

  Index most_steps_ = 0;  // between two checks of all columns
  bool quits_if_unbounded_ = false;
  Vector centre_slopes_;
  // The last step's Newton decrement, on the scale of the tolerance. None yet at a new alpha.
  std::optional<double> decrement_;
  bool must_resolve_ = false;  // whether the next step must look along every weak direction
  bool is_foretold_ = false;   // whether the sums at the centre came from elsewhere
  int stalled_steps_ = 0;
};

}  // namespace regfast
