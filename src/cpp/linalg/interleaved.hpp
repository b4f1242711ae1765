// The transpose of a block of vectors: their values for each row lie side by side, padded with
// zeros to a width that the sparse kernels cover with few tiles.
#pragma once

#include "linalg/kernels.hpp"

namespace regfast {

class Interleaved : public Block {
 public:
  static constexpr Index width_of(Index vectors) {
    if (vectors > 4) return whole_lines(vectors);
    return vectors == 3 ? 4 : vectors;
  }

  Interleaved() = default;
  // Vectors of zeros.
  Interleaved(Index length, Index vectors)
      : Block{nullptr, width_of(vectors), length, width_of(vectors)}, values_(rows * cols, 0.0) {
    data = values_.data();
  }
  explicit Interleaved(ConstBlock vectors) : Interleaved(vectors.rows, vectors.cols) {
    kernels().transpose(vectors, *this);
  }
  Interleaved(Interleaved&&) = default;
  Interleaved& operator=(Interleaved&&) = default;

  // Adds the start of each vector to a column of `out`.
  void add_to(Block out) const { kernels().add_transposed(part(0, 0, out.cols, out.rows), out); }

 private:
  Vector values_;
};

}  // namespace regfast
