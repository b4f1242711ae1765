// Moves the centre of an expansion towards the iterate, by backtracking within a trust radius.
// Any fraction that does not raise the objective beyond rounding is taken: there is no Armijo test.
//
// Invariant: after each of its moves the iterate is at the centre, and is committed.
#pragma once

#include "glm/expansion.hpp"
#include "solver/iterate.hpp"

namespace regfast {

class LineSearch {
 public:
  LineSearch(Iterate& x, Expansion& model);

  // The coefficients at the centre, and the rounding of its residual.
  const Vector& centre() const { return centre_; }
  double noise() const { return noise_; }
  // The share of the objective that the last search removed.
  double gain() const { return gain_; }

  // Searches along a step of this size, and returns the fraction that it took, which may be zero.
  double advance(double size);
  // Goes the whole way if that lowers the objective, and otherwise stays.
  void try_jump() { backtrack(1, 0); }
  void jump();
  // The same, where the sums at the iterate are known.
  void jump(const Sums& sums);

 private:
  double backtrack(double fraction, int most_halvings);
  void accept();

  Iterate& x_;
  Expansion& model_;
  Vector centre_;
  Indices moved_;
  Vector target_;  // of those
  double noise_ = 0;
  double gain_ = 0;
  double radius_ = tuning::kFirstRadius;  // the most that a trial may change a linear predictor
};

}  // namespace regfast
