#include "linalg/normal_factor.hpp"

#include <cmath>
#include <utility>

#include "linalg/lapack.hpp"
#include "linalg/products.hpp"

namespace regfast {

NormalFactor::NormalFactor(ConstBlock gram, const Vector& diagonal)
    : scales_(gram.cols), factor_(gram.cols, gram.cols) {
  const Index n = gram.cols;
  if (n == 0) {
    error_ = 0;
    return;
  }
  for (Index j = 0; j < n; ++j) {
    scales_[j] = 1 / std::sqrt(gram(j, j) + diagonal[j]);
    if (!std::isnormal(scales_[j])) return;
  }
  for (Index j = 0; j < n; ++j) {
    factor_(j, j) = 1;
    for (Index i = j + 1; i < n; ++i) factor_(i, j) = gram(i, j) * scales_[i] * scales_[j];
  }
  if (lapack::cholesky(factor_)) error_ = 4 * kEpsilon * lapack::inverse_norm(factor_);
}

void NormalFactor::solve(Block b) const {
  scale_rows(b, scales_.data());
  lapack::cholesky_solve(factor_, b);
  scale_rows(b, scales_.data());
}

Array NormalFactor::whitening() && {
  lapack::invert_lower(factor_);
  for (Index j = 0; j < factor_.cols; ++j) {
    for (Index i = j + 1; i < factor_.rows; ++i) factor_(j, i) = std::exchange(factor_(i, j), 0);
  }
  scale_rows(factor_, scales_.data());
  return std::move(factor_);
}

}  // namespace regfast
