#include "linalg/cholesky.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/cost.hpp"
#include "core/run.hpp"
#include "linalg/products.hpp"

namespace regfast {
namespace {

// From this many right-hand sides on, L is read in strips of columns. A task takes so many sides.
constexpr Index kLeastBlocked = 5;
constexpr Index kStrip = 2 * kLine;
constexpr Index kTaskVectors = 18;

// A factor of this order is read from memory, so threads share a solve, a block at a time.
constexpr Index kLeastShared = 1024;
constexpr Index kSharedBlock = 256;

// Of a new factor: the columns that are made together, and those that a kernel takes out of them.
constexpr Index kBlockColumns = 3 * kLine;
constexpr Index kBlockDepth = 96;

constexpr Index line_start(Index i) { return i / kLine * kLine; }

// Left-looking, a block of columns at a time, whose rows the threads share. LAPACK's would be held
// to one thread.
bool factorise(Block lower) {
  const Index order = lower.cols;
  const Array negated(order, kBlockColumns);
  for (Index left = 0; left < order; left += kBlockColumns) {
    const Index width = std::min(kBlockColumns, order - left);
    const Block row = negated.part(0, 0, left, width);
    transpose(lower.part(left, 0, width, left), row);
    for (Index c = 0; c < width; ++c)
      std::transform(row.column(c), row.column(c) + left, row.column(c), std::negate());
    const double work = real((order - left) * left * width) * cost::kBlocked;
    parallel_ranges(order - left, 2 * kCombinedRows, work, [&](Index top, Index height) {
      for (Index first = 0; first < left; first += kBlockDepth) {
        const Index depth = std::min(kBlockDepth, left - first);
        kernels().add_combinations(lower.part(left + top, first, height, depth),
                                   row.part(first, 0, depth, width),
                                   lower.part(left + top, left, height, width));
      }
    });
    for (Index j = left; j < left + width; ++j) {
      std::array<Shifted<double>, kBlockColumns> earlier;
      std::array<double, kBlockColumns> scales;
      for (Index c = left; c < j; ++c) {
        earlier[c - left] = {&lower(j, c), 0};
        scales[c - left] = -lower(j, c);
      }
      double* column = &lower(j, j);
      kernels().doubles.add(earlier.data(), scales.data(), j - left, order - j, column);
      if (!(*column > 0)) return false;
      const double inverse = 1 / std::sqrt(*column);
      for (Index i = 0; i < order - j; ++i) column[i] *= inverse;
    }
  }
  return true;
}

}  // namespace

void Cholesky::forward(Block b) {
  for (Index r = 0; r < b.cols; ++r) {
    std::fill(b.column(r) + size_, b.column(r) + whole_lines(size_), 0.0);
  }
  if (b.cols == 1 && size_ >= kLeastShared) {
    forward_on_threads(b.data);
    return;
  }
  if (b.cols < kLeastBlocked || size_ <= kStrip) {
    kernels().forward(triangle(0, size_), b);
    return;
  }
  const double work = square(real(size_)) / 2 * (cost::kStreamed + real(b.cols) * cost::kBlocked);
  parallel_ranges(b.cols, kTaskVectors, work,
                  [&](Index first, Index count) { forward_by_strips(b.columns(first, count)); });
}

// Solves for a strip of unknowns, and takes them out of the rows below by a matrix product.
void Cholesky::forward_by_strips(Block b) {
  const Index padded = whole_lines(size_);
  const Array negated(kStrip, b.cols);
  for (Index left = 0; left < size_; left += kStrip) {
    const Index width = std::min(kStrip, size_ - left);
    const Block solved = b.part(left, 0, width, b.cols);
    kernels().forward(triangle(left, width), solved);
    for (Index c = 0; c < b.cols; ++c)
      std::transform(solved.column(c), solved.column(c) + width, negated.column(c), std::negate());
    for (Index top = left + kStrip; top < size_; top += kPanelRows) {
      const Index height = std::min(kPanelRows, padded - top);
      kernels().add_combinations(factor_.part(top, left, height, kStrip), negated,
                                 b.part(top, 0, height, b.cols));
    }
  }
}

void Cholesky::forward_on_threads(double* b) {
  for (Index left = 0; left < size_; left += kSharedBlock) {
    const Index width = std::min(kSharedBlock, size_ - left);
    kernels().forward(triangle(left, width), {b + left, width, 1, 0});
    std::array<double, kSharedBlock> negated;
    std::transform(b + left, b + left + width, negated.begin(), std::negate());
    const Index below = size_ - left - width;
    parallel_ranges(below, kPanelRows, real(below * width) * cost::kStreamed,
                    [&](Index top, Index height) {
                      std::array<Shifted<double>, kSharedBlock> columns;
                      for (Index c = 0; c < width; ++c)
                        columns[c] = {&factor_(left + width + top, left + c), 0};
                      kernels().doubles.add(columns.data(), negated.data(), width, height,
                                            b + left + width + top);
                    });
  }
}

void Cholesky::backward(double* b) {
  std::fill(b + size_, b + whole_lines(size_), 0.0);
  if (size_ < kLeastShared) {
    kernels().backward(triangle(0, size_), b);
    return;
  }
  for (Index left = (size_ - 1) / kSharedBlock * kSharedBlock; left >= 0; left -= kSharedBlock) {
    const Index width = std::min(kSharedBlock, size_ - left);
    const Index top = left + width;
    parallel_ranges(top < size_ ? width : 0, kStrip, real((size_ - top) * width) * cost::kStreamed,
                    [&](Index first, Index count) {
                      std::array<Shifted<double>, kStrip> columns;
                      std::array<double, kStrip> known;
                      for (Index c = 0; c < count; ++c)
                        columns[c] = {&factor_(top, left + first + c), 0};
                      kernels().doubles.column_sums(columns.data(), count, b + top, size_ - top,
                                                    known.data(), nullptr);
                      for (Index c = 0; c < count; ++c) b[left + first + c] -= known[c];
                    });
    kernels().backward(triangle(left, width), b + left);
  }
}

void Cholesky::reserve(Index order) {
  if (order <= factor_.cols) return;
  const Index capacity = whole_lines(order + order / 2) + 3 * kLine;
  Array larger(capacity, capacity);
  for (Index j = 0; j < size_; ++j) {
    const Index top = line_start(j);
    std::copy(&factor_(top, j), factor_.column(j) + size_, &larger(top, j));
  }
  factor_ = std::move(larger);
  inverse_diagonal_.resize(capacity);
}

// The kernels work on whole lines, so the rows and columns from `first` to the end of the line that
// holds the row `first` must be zero.
void Cholesky::clear_margin(Index first) {
  const Index top = line_start(first);
  if (top == factor_.cols) return;
  for (Index j = 0; j < first; ++j)
    std::fill(&factor_(first, j), factor_.column(j) + top + kLine, 0.0);
  for (Index j = first; j < top + kLine; ++j) {
    std::fill_n(&factor_(top, j), kLine, 0.0);
    inverse_diagonal_[j] = 0;
  }
}

bool Cholesky::assign(Index order, const std::function<void(Block)>& fill) {
  clear();
  reserve(order);
  const Block lower = factor_.part(0, 0, order, order);
  for (Index j = 0; j < order; ++j) {
    std::fill(&lower(j / kBlockColumns * kBlockColumns, j), &lower(j, j), 0.0);
    std::fill(lower.column(j) + order, lower.column(j) + whole_lines(order), 0.0);
  }
  fill(lower);
  if (!factorise(lower)) return false;
  for (Index j = 0; j < order; ++j) inverse_diagonal_[j] = 1 / lower(j, j);
  clear_margin(size_ = order);
  return true;
}

void Cholesky::add_row(Index i, double scale, double* out) const {
  for (Index j = 0; j <= i; ++j) out[j] += scale * factor_(i, j);
}

void Cholesky::append(const double* row, double pivot) {
  if (size_ % kLine == 0) {
    reserve(size_ + 1);
    clear_margin(size_);
  }
  for (Index j = 0; j < size_; ++j) factor_(size_, j) = row[j];
  factor_(size_, size_) = pivot;
  inverse_diagonal_[size_++] = 1 / pivot;
}

// Without their rows, the removed columns are spikes, which rotations fold into the columns after
// them. Each column is read once, whatever their number.
void Cholesky::remove(IndexSpan positions, double* solved) {
  const Index count = std::ssize(positions);
  const Index old_size = std::exchange(size_, size_ - count);
  const Index padded = whole_lines(size_);
  if (spikes_.rows <= factor_.rows || spikes_.cols < count)
    spikes_ = Array(factor_.rows + 1, count);
  // Copies the rows of column j that stay, from its diagonal down, to their new places.
  const auto compact = [&](Index j, Index gone, double* to) {
    const double* from = factor_.column(j);
    for (Index top = j; gone <= count; ++gone) {
      const Index end = gone < count ? positions[gone] : old_size;
      if (from + top != to + top - gone) std::copy(from + top, from + end, to + top - gone);
      top = end + 1;
    }
    std::fill(to + size_, to + padded, 0.0);
  };

  Index gone = 0;
  for (Index j = 0; j < old_size; ++j) {
    const Index place = j - gone;
    const Index top = line_start(place);
    if (gone < count && j == positions[gone]) {
      double* spike = spikes_.column(gone);
      std::fill(spike + top, spike + place, 0.0);
      compact(j, gone, spike);
      spike[factor_.rows] = solved[j];  // The spare last entry carries this through the rotations.
      ++gone;
      continue;
    }
    double* column = factor_.column(place);
    compact(j, gone, column);
    solved[place] = solved[j];
    for (Index s = 0; s < gone; ++s) {
      double* spike = spikes_.column(s);
      const double inverse = 1 / std::sqrt(square(column[place]) + square(spike[place]));
      const double cosine = column[place] * inverse;
      const double sine = spike[place] * inverse;
      kernels().rotate(cosine, sine, column + top, spike + top, padded - top);
      double& carried = spike[factor_.rows];
      const double own = std::exchange(solved[place], cosine * solved[place] + sine * carried);
      carried = cosine * carried - sine * own;
      inverse_diagonal_[place] = inverse;
    }
  }
  for (Index j = size_; j < padded; ++j) {
    std::fill_n(&factor_(padded - kLine, j), kLine, 0.0);
    inverse_diagonal_[j] = 0;
  }
}

}  // namespace regfast
