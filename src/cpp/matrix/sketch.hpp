// An 8-bit copy of a dense matrix, which bounds its products at an eighth of the memory traffic.
//
// Each column is rounded to 256 even steps, so x_j'v is off by at most step_j |v|_1 / 2. That is
// tight enough to clear all but a few columns of a wide problem, and the check stays rigorous.
#pragma once

#include <cstdint>

#include "matrix/matrix.hpp"

namespace regfast {

class Sketch {
 public:
  explicit Sketch(const Matrix& matrix);
  Uncertainty estimate_dots(const double* origin, const double* v, double* out) const;

 private:
  Index rows_;
  Index cols_;
  Index depth_;  // words in a column
  Buffer<std::uint32_t> words_;
  Vector low_;
  Vector step_;
};

}  // namespace regfast
