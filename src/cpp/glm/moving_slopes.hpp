// The rows' slopes u of a row-wise loss under coordinate moves, at the cost of one column each.
//
// Classes. A row's Hessian is diag(c) - c c' / sum(c), so a move in one class changes all others by
// the same multiple of their c. u_k is therefore kept as stored_k + c_k t, for one vector t. The
// class being swept is *open*: its slopes are stored as they are, and a move updates them alone.
// Closing it brings t up to date.
//
// Intercepts. A sparse column cannot be centred, and so pulls against the intercept. Instead the
// open class's intercept *follows* each move, to where its slope is zero. Only the sum of u shows
// that until the class is closed.
#pragma once

#include "loss/curvature.hpp"

namespace regfast {

class MovingSlopes {
 public:
  // `u` must be settled, or abandoned, before the curvature changes.
  explicit MovingSlopes(Block u) : u_(u), totals_(u.cols), followed_(u.cols, 0.0) {}
  void set_curvature(const RowCurvature& curvature);
  // The sum of a class's curvatures.
  double total(Index k) const { return totals_[k]; }

  // For a column whose curvature-weighted mean is `mean`, or is zero if no intercept follows.
  double slope(const PredictorColumn& z, double mean) {
    open(z.predictor);
    return z.x.dot(z.j, z.origin, own_) - mean * sum_;
  }
  void move(const PredictorColumn& z, double mean, double step) {
    open(z.predictor);
    z.x.add_column(z.j, z.origin, -step, curvature_->diagonal().column(open_), own_);
    sum_ -= step * mean * totals_[open_];
    must_follow_ = must_follow_ || mean != 0;
  }

  // Leaves the true slopes of every class in u.
  void settle();
  // For when u is about to be overwritten.
  void abandon() { open_ = -1; }
  // How far each intercept has followed. The caller takes those moves, and zeroes them.
  Vector& followed() { return followed_; }

 private:
  void open(Index k) {
    if (k != open_) switch_to(k);
  }
  void switch_to(Index k);
  void close();

  Block u_;
  const RowCurvature* curvature_ = nullptr;
  Vector totals_;
  Vector followed_;
  Vector t_;

  Index open_ = -1;  // or none, and then t is zero
  double* own_ = nullptr;
  Vector opening_;  // its slopes when it was opened
  double sum_ = 0;  // of its slopes
  bool must_follow_ = false;
};

}  // namespace regfast
