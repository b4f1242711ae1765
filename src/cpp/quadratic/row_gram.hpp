// The n x n matrix K = A diag(d) A' of a wide problem, which follows changes of d column by column.
#pragma once

#include "quadratic/centred.hpp"

namespace regfast {

class RowGram {
 public:
  // Starts with d = 0.
  explicit RowGram(const CentredMatrix& a) : a_(a) { clear(); }

  // How many columns have a weight.
  Index columns() const { return columns_; }

  // Multiplies d by `ratio`, to anticipate `reweight`, which pays for each entry that differs.
  void scale(double ratio);
  void reweight(const Vector& weights);

  // Overwrites v with (I + K)^-1 v. Where I is lost beside K, the matrix is damped.
  void solve(Vector& v);

 private:
  void clear();

  const CentredMatrix& a_;
  Vector weights_;
  Index columns_ = 0;
  Array lower_;
  Array factor_;
  bool is_factored_ = false;
};

}  // namespace regfast
