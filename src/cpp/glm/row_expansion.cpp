#include "glm/row_expansion.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/cost.hpp"
#include "core/run.hpp"
#include "linalg/kernels.hpp"
#include "linalg/products.hpp"

namespace regfast {

RowExpansion::RowExpansion(const Glm& glm, Evaluation null, Vector intercepts)
    : Expansion(glm, null_totals_of(null), std::move(intercepts)), centre_(std::move(null)) {}

Expansion::LossAndCurvature RowExpansion::totals_of(const Evaluation& at) {
  double total = 0;
  for (Index k = 0; k < at.eta.cols; ++k)
    total += std::reduce(at.curvatures.column(k), at.curvatures.column(k) + at.eta.rows);
  return {at.loss, total / real(at.eta.cols)};
}

// The null curvature sets scales, so where the loss is straight, as a hinge may be, the slopes
// stand in. The logistic loss has half their sum as its curvature, so an eighth leaves it alone.
Expansion::LossAndCurvature RowExpansion::null_totals_of(const Evaluation& at) {
  const double steepness =
      std::transform_reduce(at.slopes.data, at.slopes.data + at.slopes.rows, 0.0, std::plus(),
                            [](double s) { return std::abs(s); });
  return {at.loss, std::max(totals_of(at).curvature, steepness / 8)};
}

ConstBlock RowExpansion::eta_move() {
  if (std::exchange(has_eta_move_, true)) return eta_move_;
  // Whole passes read X as it lies, where chosen columns might be copied.
  const bool avoids_copies = as_matrix_free() == nullptr && !glm().x.has_contiguous_columns();
  if (2 * std::ssize(moved()) > size() || avoids_copies) {
    eta_move_ = Array();
    eta_move_ = glm().predict(whole_move().data());
  } else {
    if (eta_move_.cols == 0) eta_move_ = Array(glm().rows(), glm().predictors);
    glm().predict(moved(), moves().data(), eta_move_);
  }
  return eta_move_;
}

double RowExpansion::try_step(double fraction) {
  if (trial_eta_.cols == 0) trial_eta_ = Array(glm().rows(), glm().predictors);
  const ConstBlock eta = centre().eta;
  const ConstBlock change = eta_move();
  parallel_ranges(change.rows, 8 * kPanelRows, real(change.rows * change.cols) * cost::kStreamed,
                  [&](Index top, Index height) {
                    for (Index k = 0; k < change.cols; ++k) {
                      for (Index i = top; i < top + height; ++i)
                        trial_eta_(i, k) = eta(i, k) + fraction * change(i, k);
                    }
                  });
  return trial_loss_ = glm().loss().evaluate(glm().responses(), trial_eta_,
                                             {centre_.slopes, centre_.curvatures});
}

// The predictors are updated and not recomputed, so terms that cancel at the centre do not count.
double RowExpansion::trial_rounding(double noise, double move_magnitude) const {
  const double own =
      kRounding * (rounding_scale(largest_eta_ * std::sqrt(null_curvature())) + move_magnitude);
  return Expansion::trial_rounding(std::min(noise, own), move_magnitude);
}

const Evaluation& RowExpansion::centre() const {
  if (std::exchange(has_centre_, true)) return centre_;
  centre_ = glm().evaluate(glm().predict(whole_centre().data()));
  measure_centre();
  return centre_;
}

void RowExpansion::release_rows() {
  trial_eta_ = Array();
  eta_move_ = Array();
  has_eta_move_ = false;
}

void RowExpansion::correlate_centre(double* out) const {
  if (known_slopes_.empty()) {
    glm().correlate(centre().slopes, out);
  } else {
    std::ranges::copy(known_slopes_, out);
  }
}

Sums RowExpansion::centre_sums() {
  const Vector& slopes = all_slopes();
  Sums sums{
      centre_loss(), {slopes.begin(), slopes.begin() + size()}, Vector(glm().predictors, 0.0)};
  glm().add_curvatures(glm().weights.values.data(), centre().curvatures, sums.curvatures.data());
  return sums;
}

bool RowExpansion::has_saturated_rows() const {
  constexpr double kLostShare = 1e-10;
  const double lost = kLostShare * square(target_norm());
  const ConstBlock curvatures = centre().curvatures;
  for (Index k = 0; k < glm().predictors; ++k) {
    for (Index i = 0; i < glm().rows(); ++i) {
      if (glm().weights.values[i] > 0 && curvatures(i, k) < lost) return true;
    }
  }
  return false;
}

Expansion::LossAndCurvature RowExpansion::keep_trial() {
  has_centre_ = !foretold_;
  if (foretold_) {
    const LossAndCurvature totals = Expansion::totals_of(glm(), *foretold_);
    known_slopes_ = std::move(foretold_->slopes);
    foretold_.reset();
    centre_ = {};
    trial_eta_ = Array();
    return totals;
  }
  known_slopes_.clear();
  std::swap(centre_.eta, trial_eta_);
  centre_.loss = trial_loss_;
  measure_centre();
  return totals_of(centre_);
}

void RowExpansion::measure_centre() const {
  largest_eta_ = 0;
  for (Index k = 0; k < glm().predictors; ++k) {
    largest_eta_ = std::max(
        largest_eta_,
        kernels().largest_where(centre_.eta.column(k), glm().weights.values.data(), glm().rows()));
  }
}

void RowExpansion::on_prepare(IndexSpan /*working*/, bool is_new) {
  if (!is_new) return;
  // Memory peaks while the Hessian is built, so what a step will overwrite is let go meanwhile.
  release_rows();
  curvature_.reset();
  curvature_ = glm().curvature(centre());
}

std::pair<double, double> RowExpansion::intercept_step() const {
  const double slope = sum(centre().slopes.data, glm().rows());
  return {slope / total_curvature(), slope};
}

}  // namespace regfast
