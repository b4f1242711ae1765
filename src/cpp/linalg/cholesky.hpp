// A Cholesky factor H = L L' that follows H as rows and columns come and go.
//
// Appending is a forward solve, and removing is a sweep of Givens rotations, so each costs O(k^2).
// Gill, Golub, Murray and Saunders (1974), "Methods for modifying matrix factorizations".
#pragma once

#include <functional>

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

  // Starts anew on a matrix of this order, whose lower triangle `fill` writes. False, and empty, if
  // it is not positive definite.
  bool assign(Index order, const std::function<void(Block)>& fill);
  double pivot(Index i) const { return factor_(i, i); }
  // out += scale L'e_i
  void add_row(Index i, double scale, double* out) const;

  // Removes these rising rows and columns of H. `solved` holds L^-1 b, and goes on to hold it for
  // the rest of b.
  void remove(IndexSpan positions, double* solved);

 private:
  Triangle triangle(Index first, Index order) {
    return {factor_.column(first) + first, factor_.stride, order, inverse_diagonal_.data() + first};
  }
  void forward_by_strips(Block b);
  void forward_on_threads(double* b);
  void reserve(Index order);
  void clear_margin(Index first);

  Index size_ = 0;
  Array factor_;  // Above the diagonal, the entries in its line are finite and meaningless.
  Vector inverse_diagonal_;
  Array spikes_;
};

}  // namespace regfast
