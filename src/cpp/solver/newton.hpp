// Proximal Newton over the working set: minimise the expansion with its penalty, search the line to
// that point, and expand again.
//
// Lee, Sun and Saunders (2014), "Proximal Newton-type methods for minimizing composite functions".
#pragma once

#include <functional>

#include "solver/iterate.hpp"
#include "solver/smooth_step.hpp"
#include "solver/step.hpp"

namespace regfast {

class Newton {
 public:
  // Moves the expansion's centre to the iterate.
  Newton(Iterate& x, Expansion& model, const Penalty& penalty);

  // Whether there is neither an L1 penalty nor a bound, so that every column is to be worked on.
  bool is_smooth() const { return is_smooth_; }

  // minimise_model(tolerance, whether the Hessian is new) solves the quadratic problem.
  using Minimiser = std::function<Outcome(double, bool)>;
  Outcome minimise(double tolerance, Index most_steps, const Minimiser& minimise_model);

  // Takes the iterate, which was just moved from the centre by a guess, if it is an improvement.
  void try_guess();

  // Whether unpenalised columns have gone on taking long steps after the slopes had all but
  // vanished.
  // The minimum is then at infinity, as on separable classes, and is so at every smaller alpha.
  bool is_unbounded() const { return is_unbounded_; }

 private:
  struct Violations {
    double worst;             // relative to the yardsticks
    double worst_near_floor;  // the same, with those that may be rounding
    bool is_rounding;
  };
  struct Step {
    bool is_new = true;  // whether its Hessian was
    bool is_factored = false;
    bool is_short = false;
    bool is_drift = false;  // long, and along columns that nothing holds back
    double size = 0;
    double fraction = 0;  // that the search took
  };

  Violations measure();
  double search(double fraction, int most_halvings);
  double advance(double size);
  Step take_step(double tolerance, double forcing, double worst, const Minimiser& minimise_model);
  void watch_drift(const Step& step, bool is_within, bool is_rounding);
  bool is_gaining(const Violations& before, const Violations& after, double tolerance);
  void accept();
  void balance();
  bool is_unpenalised_move() const;
  void settle_intercept(double tolerance);

  Iterate& x_;
  Expansion& model_;
  bool is_smooth_;
  SmoothStep smooth_step_;
  Vector centre_;
  Vector target_;
  double reach_;  // the most that a step may change a linear predictor
  double last_size_ = 0;
  double gain_ = 0;  // the share of the objective that the last search removed
  int idle_ = 0;
  int drift_ = 0;
  bool is_unbounded_ = false;
};

}  // namespace regfast
