// The rows of positive weight, on which an n x n system is posed, and the way back to the columns.
#pragma once

#include "quadratic/least_squares.hpp"

namespace regfast::ridge {

struct RowSide {
  // Those of the data or, if `is_rotated`, the p + 1 rows that they rotate onto.
  RowSide(LeastSquares& data, bool is_rotated);

  Index size() const { return std::ssize(rows); }
  // coefs = diag(scales) A'duals
  void spread(ConstBlock duals, const Vector& scales, Block coefs) const;

  const CentredMatrix& a;
  Indices rows;
  Vector roots;     // of their weights
  Vector centring;  // the same, or zeros without an intercept
  Array y;          // centred and weighted, a column for each target
};

}  // namespace regfast::ridge
