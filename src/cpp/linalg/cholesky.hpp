// A Cholesky factor H = L L' that follows H as rows and columns come and go.
//
// Appending is a forward solve, and removing is a sweep of Givens rotations, so each costs O(k^2).
// Gill, Golub, Murray and Saunders (1974), "Methods for modifying matrix factorizations".
#pragma once

#include "core/types.hpp"
#include "linalg/kernels.hpp"

namespace regfast {

class Cholesky {
 public:
  Index size() const { return size_; }
  void clear() { size_ = 0; }

  // Solve L x = b and L'x = b in place. Vectors need room for whole lines, whose end is zeroed.
  void forward(Block b);
  void forward(double* b) { forward({b, size_, 1, 0}); }
  void backward(double* b);

  // Adds the row (row, pivot) to L. For a new column (h, d) of H, row = L^-1 h and
  // pivot^2 = d - |row|^2.
  void append(const double* row, double pivot);

  // Removes a row and column of H. `solved` holds L^-1 b, and goes on to hold it for the rest of b.
  void remove(Index position, double* solved);

 private:
  Triangle triangle() { return {factor_.data, factor_.stride, size_, inverse_diagonal_.data()}; }
  void begin_strip();

  Index size_ = 0;
  Array factor_;  // Zero below row size_. Entries above the diagonal are finite and meaningless.
  Vector inverse_diagonal_;
  Vector spike_;
};

}  // namespace regfast
