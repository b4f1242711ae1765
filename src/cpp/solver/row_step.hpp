// The exact minimum when an L2 penalty lets far more columns be free than there are rows.
//
// With D = diag(l2) on the free columns, Woodbury's identity gives the Newton step from n x n:
//
//   (A'A + D)^-1 g = D^-1 (g - A'(I + A D^-1 A')^-1 A D^-1 g).
//
// Sweeps choose the free columns, and the step is projected so that it can idle many at once.
#pragma once

#include "solver/support_step.hpp"

namespace regfast {

class RowStep {
 public:
  Price price(const Iterate& x, Index free, Index entering) const;
  Outcome minimise(Iterate& x);

 private:
  bool update(const Iterate& x, IndexSpan free);
  Vector solve(const CentredMatrix& a, IndexSpan free, Vector slopes) const;

  double alpha_ = 0;
  Vector inverse_l2_;  // D^-1 as it stands in the kernel, zero for the other columns
  Index columns_ = 0;  // how many are non-zero
  Array kernel_;       // the lower triangle of A D^-1 A'
  Array factor_;
};

}  // namespace regfast
