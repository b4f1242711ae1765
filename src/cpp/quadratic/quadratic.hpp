// The quadratic loss |y - A b|^2 / 2 as the solver sees it, at a current point b.
//
// Its slopes are A'(y - A b) and its Hessian is H = A'A. The residual form keeps y - A b and reads
// the rows; the Gram form keeps H and never does.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "data/centred.hpp"
#include "linalg/kernels.hpp"
#include "penalty/penalty.hpp"

namespace regfast {

// Entries of the Hessian, for the columns that were asked for. Each has a slot, and the entries
// for that slot and all earlier ones or, if the view `is_whole`, for all.
struct HessianView {
  const double* const* entries;
  const Index* slots;
  bool is_whole;

  void gather(Index j, IndexSpan columns, double* out) const {
    const Index slot = slots[j];
    const double* own = entries[slot];
    for (const Index i : columns)
      *out++ = is_whole || slots[i] <= slot ? own[slots[i]] : entries[slots[i]][slot];
  }

  // The lower triangle for these columns, soonest if they are in the order of their slots.
  void gather_lower(IndexSpan columns, Block out) const;
};

class Quadratic {
 public:
  virtual ~Quadratic() = default;

  Index size() const { return std::ssize(curvatures_); }
  double curvature(Index j) const { return curvatures_[j]; }  // H_jj
  double norm(Index j) const { return norms_[j]; }            // |a_j|
  const double* norms() const { return norms_.data(); }
  // That norm over the rows that still have curvature, which is what rounding errors scale with.
  double active_norm(Index j) const { return active_norms_.empty() ? norms_[j] : active_norms_[j]; }
  double target_norm() const { return target_norm_; }  // |y|

  // Jumps to the point that is `coefs` on `support` and zero elsewhere, free of any earlier drift.
  virtual void set(IndexSpan support, const double* coefs) = 0;

  // Coordinate descent. `arrange` puts the columns in the order that is cheapest to sweep. A form
  // may let intercepts among them follow each move: `slope` and `coordinate_curvature` are then
  // those of the joint move, and `follow` adds to the coefficients what the intercepts have moved.
  virtual void arrange(Indices& columns) { std::ranges::sort(columns); }
  virtual double slope(Index j) = 0;
  virtual double coordinate_curvature(Index j) const { return curvature(j); }
  virtual void move(Index j, double step) = 0;
  virtual void follow(double* /*beta*/) {}
  // An approximate inverse of the Hessian plus these L2 weights, for columns in that order.
  using Preconditioner = std::function<void(double* slopes)>;
  virtual Preconditioner preconditioner(IndexSpan columns, const Vector& l2);
  // What the form stores of the point. It is affine in the point, so it can be extrapolated too.
  // A form may show none, and must then be `set` instead.
  virtual std::span<double> state() = 0;

  virtual double loss() = 0;
  virtual void slopes(IndexSpan columns, double* out) = 0;
  virtual const Vector& all_slopes() = 0;
  // Bounds on all slopes, perhaps for far less than a pass. Only for a point that was just `set`.
  // The result lasts until the point changes.
  virtual SlopeBounds slope_bounds() { return exact_slope_bounds(); }
  SlopeBounds exact_slope_bounds() { return {all_slopes().data(), {norms_.data(), 0}}; }
  // The view lasts until the next call.
  virtual HessianView hessian(IndexSpan columns) = 0;
  // Frees whatever `hessian` has stored.
  virtual void forget_hessian() {}

  // Writes H z for some columns and returns z'H z, with the accuracy of A and not merely that of H.
  // Every form but the Gram form can.
  virtual bool has_accurate_products() const { return rows() != nullptr; }
  virtual double hessian_product(IndexSpan columns, const double* z, double* out) {
    Vector image = rows()->times(columns, z);
    const double length = dot(image.data(), image.data(), std::ssize(image));
    rows()->transpose_times(columns, std::move(image), out);
    return length;
  }
  // H z for an iteration that a later step corrects, which may be in single precision.
  virtual void rough_product(IndexSpan columns, const double* z, double* out);
  // The coefficients that, moved alike with this one, change nothing. Empty if there are none.
  virtual Indices aliases(Index /*j*/) const { return {}; }

  // The loss of one target, where this is a sum over several that share its Hessian.
  virtual Quadratic& one_target() { return *this; }

  // A itself, which is more accurate than H, and y. Null and empty but in the residual form.
  virtual const CentredMatrix* rows() const { return nullptr; }
  virtual Vector target() const { return {}; }

  virtual double residual_norm() { return std::sqrt(2 * loss()); }
  // The size that the residual's rounding scales with, given the magnitude sum_j |a_j| |b_j|.
  virtual double rounding_scale(double coefficient_magnitude) const {
    return target_norm() + coefficient_magnitude;
  }

  // Whether there are so many columns that a support can come near the number of rows.
  virtual bool may_saturate() const { return false; }

  // Whether a factor of the support is never much larger than the data, as for dense X.
  virtual bool affords_factor() const = 0;
  // The cost of one slope and move, and of `hessian` on these columns.
  virtual double update_cost(Index j) const = 0;
  virtual double hessian_cost(IndexSpan columns) const = 0;
  // That of `rough_product`, if it is fit for iterating.
  virtual double product_cost(IndexSpan columns) const {
    return rows() != nullptr ? 2 * rows()->x.columns_cost(columns) : kInfinity;
  }
  // The entries that X stores, which limit the memory of a factor unless it `affords_factor`.
  virtual Index entries() const { return rows() != nullptr ? rows()->x.entries() : 0; }

 protected:
  Quadratic(Vector curvatures, double target_norm)
      : curvatures_(std::move(curvatures)),
        norms_(whole_lines(size()), 0.0),
        target_norm_(target_norm) {
    for (Index j = 0; j < size(); ++j) norms_[j] = std::sqrt(curvatures_[j]);
  }

  // The norms stay as they were, since the optimality conditions are measured against them.
  void set_curvature(Index j, double curvature, double active_norm) {
    if (active_norms_.empty()) active_norms_ = norms_;
    curvatures_[j] = curvature;
    active_norms_[j] = std::min(norms_[j], active_norm);
  }

 private:
  Vector curvatures_;
  Vector norms_;
  Vector active_norms_;
  double target_norm_;
};

}  // namespace regfast
