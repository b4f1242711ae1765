#include "glm/class_blocks.hpp"

#include <cmath>

#include "linalg/lapack.hpp"
#include "linalg/products.hpp"

namespace regfast {
namespace {

// The curvature weighs the rows unevenly, so R cannot be trusted along its flattest directions.
constexpr double kShrinkage = 0.01;

}  // namespace

Array shrunk_correlations(const Glm& glm) {
  const Index p = glm.x.cols();
  Array r = glm.gram(glm.all_columns(), glm.weights.values.data());
  Vector scales(p);
  const auto mean = [&](Index j) { return glm.fit_intercept ? r(p, j) : 0; };
  for (Index j = 0; j < p; ++j) {
    const double variance = r(j, j) - square(mean(j));
    scales[j] = variance > kShrinkage * r(j, j) ? std::sqrt((1 - kShrinkage) / variance) : 0;
  }
  for (Index j = 0; j < p; ++j) {
    for (Index i = 0; i < p; ++i)
      r(i, j) = i == j ? 1 : (r(i, j) - mean(i) * mean(j)) * scales[i] * scales[j];
  }
  return r;
}

ClassBlocks::ClassBlocks(const Glm& glm, ConstBlock correlations, IndexSpan coefficients,
                         const Vector& diagonal, const Vector& l2) {
  const Index p = glm.x.cols();
  for (Index first = 0, end = 1; first < std::ssize(coefficients); first = end++) {
    const auto joins = [&](Index j) {
      return j < glm.first_intercept() && j / p == coefficients[first] / p;
    };
    while (end < std::ssize(coefficients) && joins(coefficients[end])) ++end;
    const Array& block = factors_.emplace_back(end - first, end - first);
    Indices columns(block.cols);
    Vector roots(block.cols);
    for (Index c = 0; c < block.cols; ++c) {
      columns[c] = coefficients[first + c] % p;
      roots[c] = std::sqrt(diagonal[first + c]);
    }
    for (Index c = 0; c < block.cols; ++c) {
      block(c, c) = roots[c] > 0 ? diagonal[first + c] + l2[first + c] : kLargestSquare;
      for (Index r = c + 1; r < block.rows; ++r)
        block(r, c) = roots[r] * correlations(columns[r], columns[c]) * roots[c];
    }
    if (lapack::cholesky(block)) continue;
    fill(block, 0);  // Only underflow can have made it fail.
    for (Index c = 0; c < block.cols; ++c) block(c, c) = roots[c] > 0 ? roots[c] : kLargestSquare;
  }
}

void ClassBlocks::solve(double* slopes) const {
  for (const Array& factor : factors_) {
    lapack::cholesky_solve(factor, {slopes, factor.rows, 1, factor.rows});
    slopes += factor.rows;
  }
}

}  // namespace regfast
