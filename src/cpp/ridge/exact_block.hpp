// A few columns H of a sparse ridge problem, solved exactly so that iterations need not see them.
#pragma once

#include "ridge/problem.hpp"

namespace regfast::ridge {

class ExactBlock {
 public:
  // `columns` rise.
  ExactBlock(const Problem& problem, double alpha, Indices columns);

  // The most columns that are worth factoring, beside the cost of iterating on this matrix.
  static Index capacity(const Matrix& x);

  const Indices& columns() const { return columns_; }

  // Sets the entries H of `step` to (A_H'A_H + alpha D_H)^-1 slopes_H. Where the columns are
  // dependent, that is the step of least penalty.
  void solve(const double* slopes, double* step) const;
  // Given a step's change in the fit, before weighting, adds the block's best reply to it.
  void reply(double* fitted) const;

 private:
  Array inverse_times(ConstBlock slopes) const;

  const CentredMatrix* a_;
  Indices columns_;
  Array basis_;  // J, with J J' the inverse
};

}  // namespace regfast::ridge
