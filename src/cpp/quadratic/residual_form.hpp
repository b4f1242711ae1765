// The quadratic in residual form: it keeps u = W (y - X b), and a slope is one product with u.
//
// A move leaves the mean of the residual in u, so that sparse columns stay sparse, and tracks
// sum(u) to take it out of each slope.
#pragma once

#include "quadratic/hessian_cache.hpp"

namespace regfast {

class ResidualForm final : public Quadratic {
 public:
  // `y` is centred like the matrix. `curvatures` are the squared norms of its columns. The matrix
  // prepares its cheap estimates after `exact_screens` whole passes.
  ResidualForm(const CentredMatrix& matrix, Vector y, Vector curvatures, int exact_screens);

  void set(IndexSpan support, const double* coefs) override;
  void move(Index j, double step) override;
  std::span<double> state() override;

  double loss() override;
  double slope(Index j) override;
  void slopes(IndexSpan columns, double* out) override;
  const Vector& all_slopes() override;
  SlopeBounds slope_bounds() override;
  HessianView hessian(IndexSpan columns) override;
  void forget_hessian() override { cache_.release(); }

  const CentredMatrix* rows() const override { return &a_; }
  Vector target() const override { return a_.weighted(y_); }
  bool may_saturate() const override { return 2 * size() > a_.rows(); }
  bool affords_factor() const override { return a_.x.is_dense(); }
  double update_cost(Index j) const override { return 2 * a_.x.column_cost(j); }
  double hessian_cost(IndexSpan columns) const override;

 private:
  double& residual_sum() { return state_.back(); }

  const CentredMatrix& a_;
  Vector y_;
  Vector state_;  // u, then its sum
  Vector inverse_weights_;
  int exact_screens_;
  Vector slopes_;
  bool has_all_slopes_ = false;

  Vector anchor_;
  Vector anchor_slopes_;
  double support_cost_ = 0;
  double screening_cost_ = 0;  // of the slopes of other columns, since the anchor
  HessianCache cache_;
  CrossMemo memo_;
  Index memo_evictions_ = 0;
};

}  // namespace regfast
