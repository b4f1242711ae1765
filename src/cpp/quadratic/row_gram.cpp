#include "quadratic/row_gram.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "core/run.hpp"
#include "linalg/lapack.hpp"
#include "linalg/products.hpp"

namespace regfast {

void RowGram::clear() {
  weights_.assign(a_.x.cols(), 0.0);
  columns_ = 0;
  lower_ = Array(a_.rows(), a_.rows(), 0.0);
  is_factored_ = false;
}

void RowGram::scale(double ratio) {
  if (ratio == 1 || columns_ == 0) return;
  if (!std::isnormal(ratio)) {
    clear();
    return;
  }
  for (double& weight : weights_) weight *= ratio;
  for (double& entry : std::span(lower_.data, lower_.stride * lower_.cols)) entry *= ratio;
  is_factored_ = false;
}

void RowGram::reweight(const Vector& weights) {
  constexpr Index kPanel = 256;
  constexpr double kOne = 1;
  const Index n = a_.rows();
  const auto differing = [&] {
    Indices columns = all_indices(a_.x.cols());
    std::erase_if(
        columns, [&](Index j) { return std::abs(weights[j] - weights_[j]) <= 1e-12 * weights[j]; });
    return columns;
  };
  const Index wanted = std::ranges::count_if(weights, [](double d) { return d > 0; });
  if (std::ssize(differing()) > wanted) clear();
  const Indices changed = differing();
  columns_ = wanted;
  for (Index first = 0; first < std::ssize(changed); first += kPanel) {
    const Index count = std::min(kPanel, std::ssize(changed) - first);
    const Array columns(n, count);
    const Array plain(count, n, 0.0);
    const Array weighted(count, n, 0.0);
    Vector changes(count);
    for (Index c = 0; c < count; ++c) {
      const Index j = changed[first + c];
      std::ranges::copy(a_.times({&j, 1}, &kOne), columns.column(c));
      changes[c] = weights[j] - std::exchange(weights_[j], weights[j]);
    }
    transpose(columns, plain);
    for (Index i = 0; i < n; ++i) {
      for (Index c = 0; c < count; ++c) weighted(c, i) = plain(c, i) * changes[c];
    }
    add_products(plain, weighted, Part::lower, lower_);
    is_factored_ = false;
    checkpoint();
  }
}

void RowGram::solve(Vector& v) {
  const Index n = a_.rows();
  if (factor_.cols != n) factor_ = Array(n, n);
  for (double damping = 8 * kEpsilon; !is_factored_; damping *= 100) {
    if (damping > 1e6) throw std::range_error("The penalties are too small to fit: rescale them.");
    copy(lower_, factor_);
    for (Index i = 0; i < n; ++i) factor_(i, i) += 1 + damping * (1 + std::abs(lower_(i, i)));
    is_factored_ = lapack::cholesky(factor_);
  }
  lapack::cholesky_solve(factor_, {v.data(), n, 1, n});
}

}  // namespace regfast
