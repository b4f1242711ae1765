// Minimises a penalised quadratic over the working set, by whichever method promises to cost least.
//
//   sweeps         coordinate descent, which is cheap until columns are correlated or digits wanted
//   support step   an active-set method on a Cholesky factor of the free columns, which is exact
//   row step       the same in the dual, once an L2 penalty has freed far more columns than rows
//   group step     Newton's method where groups curve the penalty, which nothing else can do
//
// Sweeps run only while they look cheaper than the exact step, or to find its support for it.
#pragma once

#include "solver/steps/group_step.hpp"
#include "solver/steps/row_step.hpp"
#include "solver/steps/support_step.hpp"
#include "solver/subsolver.hpp"

namespace regfast {

class Router final : public Subsolver {
 public:
  Router(Iterate& x, Fidelity fidelity);

  double begin(double last_alpha, Stopping stopping) override;
  StepStatus minimise(StepRequest request) override;
  bool accepts(Certificate& certificate, const Check& check) override;
  void on_reweight() override;

  // Takes the exact step over some columns of the working set, if they are few enough to factor.
  // It leaves out those in groups.
  StepStatus minimise_exactly(Indices columns, bool refines);
  void on_new_hessian() { support_step_.forget(); }

 private:
  Price price_exact_step(bool is_new_alpha);
  double transient_violation(bool is_new_alpha) const;
  bool prefers_dual() const;
  StepStatus sweep(double tolerance, double exact_cost, double sweep_cost);
  StepStatus step_on_groups(StepRequest request);
  StepStatus step_in_dual(StepRequest request, double sweep_cost);

  Iterate& x_;
  Fidelity fidelity_;
  bool solves_to_rounding_;
  Index most_primal_ = 0;  // free columns, beyond which the dual is the smaller system
  SupportStep support_step_;
  RowStep row_step_;
  GroupStep group_step_;
  Indices moving_;  // the free columns, then those that are expected to enter
  double last_alpha_ = 0;
  bool is_oversized_ = false;  // whether the factor last priced is past the memory limit
  bool has_resorted_ = false;  // to such a factor

  struct Budget {
    double allowance;      // what an exact step may still cost in any case
    double sweeps_needed;  // by a solve, to judge from the last ones
    double swept = 0;      // what a factor would have spared at this alpha
  } budget_;
};

}  // namespace regfast
