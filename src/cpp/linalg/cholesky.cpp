#include "linalg/cholesky.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace regfast {
namespace {

constexpr Index line_start(Index i) { return i / kLine * kLine; }

}  // namespace

void Cholesky::forward(Block b) {
  for (Index r = 0; r < b.cols; ++r) {
    std::fill(b.column(r) + size_, b.column(r) + whole_lines(size_), 0.0);
  }
  kernels().forward(triangle(), b);
}

void Cholesky::backward(double* b) {
  std::fill(b + size_, b + whole_lines(size_), 0.0);
  kernels().backward(triangle(), b);
}

// Makes room for the next line of columns, and clears it.
void Cholesky::begin_strip() {
  if (size_ == factor_.cols) {
    const Index capacity = whole_lines(size_ + size_ / 2) + 4 * kLine;
    Array larger(capacity + 1, capacity);  // `remove` reads one row past the last.
    for (Index j = 0; j < size_; ++j) {
      const Index top = line_start(j);
      double* end = std::copy(&factor_(top, j), &factor_(size_, j), &larger(top, j));
      std::fill_n(end, larger.rows - size_, 0.0);
    }
    factor_ = std::move(larger);
    inverse_diagonal_.resize(capacity);
    spike_.resize(capacity);
  }
  for (Index j = size_; j < size_ + kLine; ++j) {
    std::fill_n(&factor_(size_, j), factor_.rows - size_, 0.0);
    inverse_diagonal_[j] = 0;
  }
}

void Cholesky::append(const double* row, double pivot) {
  if (size_ % kLine == 0) begin_strip();
  for (Index j = 0; j < size_; ++j) factor_(size_, j) = row[j];
  factor_(size_, size_) = pivot;
  inverse_diagonal_[size_++] = 1 / pivot;
}

void Cholesky::remove(Index position, double* solved) {
  const Index last = --size_;
  // Without its row, the removed column is a spike that rotations fold into the columns after it.
  double* spike = spike_.data();
  std::fill(spike + line_start(position), spike + whole_lines(last + 1), 0.0);
  std::copy_n(&factor_(position + 1, position), last - position, spike + position);
  for (Index j = 0; j < position; ++j) {
    std::copy_n(&factor_(position + 1, j), last - position + 1, &factor_(position, j));
  }
  double carried = solved[position];
  for (Index j = position; j < last; ++j) {
    const double diagonal = factor_(j + 1, j + 1);
    const double inverse = 1 / std::sqrt(square(diagonal) + square(spike[j]));
    const double c = diagonal * inverse;
    const double s = spike[j] * inverse;
    const Index top = line_start(j);
    if (j + 1 == top + kLine) std::fill_n(&factor_(top, j + 1), kLine, 0.0);
    kernels().rotate(c, s, &factor_(top + 1, j + 1), spike + top, &factor_(top, j),
                     whole_lines(last + 1) - top);
    inverse_diagonal_[j] = inverse;
    solved[j] = c * solved[j + 1] + s * carried;
    carried = c * carried - s * solved[j + 1];
  }
  factor_(last, last) = inverse_diagonal_[last] = 0;
}

}  // namespace regfast
