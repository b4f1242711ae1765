#include "glm/moving_slopes.hpp"

#include <utility>

#include "linalg/kernels.hpp"

namespace regfast {
namespace {

// v += scale a b
void add_product(double scale, const double* a, const Vector& b, double* v) {
  kernels().doubles.add_weighted({a, 0}, scale, b.data(), std::ssize(b), v);
}

}  // namespace

void MovingSlopes::set_curvature(const RowCurvature& curvature) {
  curvature_ = &curvature;
  for (Index k = 0; k < u_.cols; ++k) totals_[k] = sum(curvature.diagonal().column(k), u_.rows);
}

void MovingSlopes::switch_to(Index k) {
  if (open_ >= 0) {
    close();
    add_product(-1, curvature_->diagonal_part().column(open_), t_, own_);
    add_product(1, curvature_->diagonal_part().column(k), t_, u_.column(k));
  } else if (u_.cols > 1) {
    t_.assign(u_.rows, 0.0);
  }
  open_ = k;
  own_ = u_.column(k);
  sum_ = sum(own_, u_.rows);
  must_follow_ = false;
  if (u_.cols > 1) opening_.assign(own_, own_ + u_.rows);
}

// What the open class has lost, the others gain in proportion to their c.
void MovingSlopes::close() {
  if (must_follow_) {
    const double step = sum_ / totals_[open_];
    followed_[open_] += step;
    axpy(-step, curvature_->diagonal().column(open_), u_.rows, own_);
  }
  if (u_.cols == 1) return;
  axpy(-1, own_, u_.rows, opening_.data());
  add_product(1, curvature_->inverse_others().column(open_), opening_, t_.data());
}

void MovingSlopes::settle() {
  if (open_ < 0) return;
  close();
  for (Index k = 0; k < u_.cols; ++k) {
    if (k != open_) add_product(1, curvature_->diagonal_part().column(k), t_, u_.column(k));
  }
  open_ = -1;
}

}  // namespace regfast
