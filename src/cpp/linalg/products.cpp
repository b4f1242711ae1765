#include "linalg/products.hpp"

#include <algorithm>
#include <functional>

#include "core/cost.hpp"
#include "core/run.hpp"
#include "linalg/kernels.hpp"

namespace regfast {
namespace {

// Columns of a panel that fit in the L2 cache together.
constexpr Index kStripe = 96;

}  // namespace

void add_products(ConstBlock a, ConstBlock b, Part part, Block out) {
  a.rows = b.rows = whole_lines(a.rows);
  const bool lower = part == Part::lower;
  const Index stripes = ceil_div(a.cols, kStripe);
  const double work = real(a.rows) * real(a.cols) * real(b.cols) * (lower ? 0.5 : 1);
  parallel_for(stripes, work * cost::kBlocked, [&](Index task) {
    const Index top = (stripes - 1 - task) * kStripe;  // The longest stripes go first.
    const Index height = std::min(kStripe, a.cols - top);
    const Index width = lower ? std::min(b.cols, top + height) : b.cols;
    kernels().add_products(a.columns(top, height), b.columns(0, width), lower ? top : width,
                           out.part(top, 0, height, width));
  });
}

void fill(Block matrix, double value) {
  for (Index j = 0; j < matrix.cols; ++j) std::fill_n(matrix.column(j), matrix.rows, value);
}

void copy(ConstBlock from, Block to) {
  for (Index j = 0; j < from.cols; ++j) std::copy_n(from.column(j), from.rows, to.column(j));
}

Array copy_of(ConstBlock from) {
  Array to(from.rows, from.cols);
  copy(from, to);
  return to;
}

void add_scaled(double scale, ConstBlock from, Block to) {
  for (Index j = 0; j < from.cols; ++j) {
    for (Index i = 0; i < from.rows; ++i) to(i, j) += scale * from(i, j);
  }
}

double trace_of(ConstBlock matrix) {
  double trace = 0;
  for (Index j = 0; j < matrix.cols; ++j) trace += matrix(j, j);
  return trace;
}

void scale_rows(Block matrix, const double* scales) {
  for (Index j = 0; j < matrix.cols; ++j) {
    std::transform(scales, scales + matrix.rows, matrix.column(j), matrix.column(j),
                   std::multiplies());
  }
}

void transpose(ConstBlock from, Block to) { kernels().transpose(from, to); }

void mirror_lower(Block matrix) {
  const Index n = matrix.cols;
  parallel_ranges(n, kStripe, square(real(n)) * cost::kStreamed, [&](Index top, Index size) {
    transpose(matrix.part(top, 0, size, top), matrix.part(0, top, top, size));
    for (Index j = top; j < top + size; ++j) {
      for (Index i = top; i < j; ++i) matrix(i, j) = matrix(j, i);
    }
  });
}

}  // namespace regfast
