// A method that minimises the objective over the working set, for the solver's outer loop.
#pragma once

#include "solver/certificate.hpp"
#include "solver/steps/step.hpp"

namespace regfast {

struct Stopping {
  double tolerance;
  Index most_iterations;            // checks of all columns, at one alpha
  bool quits_if_unbounded = false;  // for a caller that has no use for a fit without an optimum
};

// One check of all columns.
struct Check {
  IndexSpan examined;    // the working set, and then the other columns that were looked at
  Index iteration;       // from 0 at each alpha
  StepStatus last_step;  // `unfinished` before the first
  double tolerance;
};

struct StepRequest {
  double tolerance;
  bool is_new_alpha;
  bool refines;  // whether to look into rounding, since a plain solve has not passed the check
};

class Subsolver {
 public:
  virtual ~Subsolver() = default;

  // Starts on the iterate's alpha, and returns the tolerance to ask of `minimise`.
  virtual double begin(double last_alpha, Stopping stopping) = 0;
  virtual StepStatus minimise(StepRequest request) = 0;
  // Whether the solve may end. It may add to the certificate what the slopes cannot show.
  virtual bool accepts(Certificate& certificate, const Check& check) = 0;

  // The iterate has jumped to a guess, which may be turned down, or has taken another penalty.
  virtual void on_guess() {}
  virtual void on_reweight() = 0;

  // Whether the working set should simply be every column.
  virtual bool wants_all_columns() const { return false; }
  // The tolerance that is enough for an alpha whose answer is only a start for the next.
  virtual double stage_tolerance() const { return 0; }
};

}  // namespace regfast
