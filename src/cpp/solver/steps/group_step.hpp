// The minimum over the working set under a group penalty, or for several targets.
//
// Each round takes a Newton step on the face where the penalty is smooth, cut off where a group or
// a coefficient would pass through zero. Then a sweep over the groups in doubt finds the next face:
// each goes to zero, or to the best point on the ray of its slopes there, if that gains.
#pragma once

#include "core/tuning.hpp"
#include "solver/steps/face.hpp"
#include "solver/steps/step.hpp"

namespace regfast {

class GroupStep {
 public:
  // How far a Newton step went: all the way, to where something reached zero, less, or nowhere.
  enum class Reach : std::uint8_t { whole, blocked, halved, none };

  explicit GroupStep(Fidelity fidelity) : fidelity_(fidelity) {}

  StepStatus minimise(Iterate& x, double tolerance);

 private:
  Reach descend(Iterate& x, double tolerance);
  Vector newton_step(Iterate& x, const Face& face);

  Fidelity fidelity_;
  Cholesky factor_;
  bool is_factored_ = false;  // the last step
  double iterations_needed_ =
      tuning::kFirstGroupIterations;  // by conjugate gradients, as far as is known
};

}  // namespace regfast
