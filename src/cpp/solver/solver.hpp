// Minimises a loss plus a penalty at one alpha after another, each from the last answer.
//
//   repeat:  check all columns, and stop if the point is optimal
//            choose a working set
//            minimise over it
//
// The last line is a Subsolver's: the Router's for a quadratic loss, and Newton's for a GLM.
#pragma once

#include <optional>

#include "solver/subsolver.hpp"
#include "solver/working_set.hpp"

namespace regfast {

struct Solution {
  Certificate certificate;
  Index iterations;
  Indices separators = {};     // columns that put the minimum at infinity
  bool is_unresolved = false;  // moments without their rows cannot vouch for it
};

class Solver {
 public:
  Solver(Iterate& x, Subsolver& subsolver, Index working_limit);

  // Gives up if the quadratic's form is unfit: too inaccurate, or its working set past the limit.
  std::optional<Solution> solve(double alpha, Stopping stopping);

  // Goes on from the same point under another penalty, keeping what is known of the loss.
  void reweight(Penalty& penalty);
  // Offers the subsolver these coefficients as a start for this alpha.
  void suggest(const Vector& beta, double alpha);
  // Goes on from wherever the subsolver has put the iterate.
  void resume();

 private:
  std::optional<Solution> converge(double alpha, Stopping stopping, Index iterations_left);
  bool choose_working_set(double level);
  void extrapolate(double last_alpha);

  Iterate& x_;
  Subsolver& subsolver_;
  WorkingSet working_set_;
  Index working_limit_;
  StepStatus last_step_ = StepStatus::unfinished;

  // The answer before the last, if both came from an iterative method.
  double earlier_alpha_ = 0;
  Vector earlier_beta_;
};

}  // namespace regfast
