#include "quadratic/expansion.hpp"

#include <algorithm>
#include <utility>

#include "linalg/kernels.hpp"

namespace regfast {
namespace {

double mean_curvature(const Evaluation& at) {
  double total = 0;
  for (Index k = 0; k < at.eta.cols; ++k)
    total += std::reduce(at.curvatures.column(k), at.curvatures.column(k) + at.eta.rows);
  return std::max(total / real(at.eta.cols), 1e-30);
}

Vector typical_curvatures(const Glm& glm, double curvature) {
  Vector curvatures(glm.size());
  for (Index j = 0; j < glm.size(); ++j) curvatures[j] = curvature * glm.spread(j);
  return curvatures;
}

}  // namespace

Expansion::Expansion(const Glm& glm, Evaluation null, Vector intercepts)
    : Quadratic(typical_curvatures(glm, mean_curvature(null)),
                std::sqrt(std::max(2 * null.loss, mean_curvature(null)))),
      glm_(glm),
      centre_(std::move(null)),
      null_curvature_(mean_curvature(centre_)),
      curvature_(null_curvature_),
      trial_eta_(glm.rows(), glm.predictors),
      centre_coefs_(std::move(intercepts)),
      scratch_(glm.size(), 0.0),
      shift_(glm.rows(), glm.predictors) {
  for (Index j = glm.first_intercept(); j < glm.size(); ++j) centre_support_.push_back(j);
}

// The norms were taken at the null model, but slopes err in proportion to the loss and curvature at
// hand, which fall as classes separate. The margin is for the few rows that then carry them.
double Expansion::residual_terms(double coefficient_terms) const {
  constexpr double kMargin = 100;
  constexpr double kLeastShare = 1e-10;
  const auto share = [&](double now, double null) {
    return std::max(now / null, std::clamp(kMargin * now / null, kLeastShare, 1.0));
  };
  return std::min(share(2 * centre_.loss, square(target_norm())), 1.0) * target_norm() +
         share(curvature_, null_curvature_) * (coefficient_terms + std::sqrt(null_curvature_));
}

double Expansion::loss_rounding(double noise) const {
  return noise * (std::sqrt(2 * std::abs(centre_.loss)) + std::sqrt(null_curvature_));
}

void Expansion::set(IndexSpan support, const double* coefs) {
  for (const Index j : support) scratch_[j] = *coefs++;
  for (Index k = 0; k < std::ssize(centre_support_); ++k)
    scratch_[centre_support_[k]] -= centre_coefs_[k];
  moved_.clear();
  moves_.clear();
  for (const IndexSpan some : {support, IndexSpan(centre_support_)}) {
    for (const Index j : some) {
      if (scratch_[j] == 0) continue;
      moved_.push_back(j);
      moves_.push_back(std::exchange(scratch_[j], 0));
    }
  }
  has_shift_ = false;
  on_jump(false);
}

ConstBlock Expansion::shift() {
  if (std::exchange(has_shift_, true)) return shift_;
  // Whole passes read X as it lies, where chosen columns might be copied.
  if (2 * std::ssize(moved_) > size() || (is_complete() && !glm_.x.has_contiguous_columns())) {
    for (Index k = 0; k < std::ssize(moved_); ++k) scratch_[moved_[k]] = moves_[k];
    shift_ = Array();
    shift_ = glm_.predict(scratch_.data());
    for (const Index j : moved_) scratch_[j] = 0;
  } else {
    glm_.predict(moved_, moves_.data(), shift_);
  }
  return shift_;
}

double Expansion::try_step(double fraction) {
  return trial_loss_ = glm_.evaluate(centre_.eta, fraction, shift(),
                                     {trial_eta_, centre_.slopes, centre_.curvatures});
}

double Expansion::step_size() {
  const ConstBlock change = shift();
  const Weights& weights = glm_.weights;
  if (change.cols == 1)
    return kernels().largest_where(change.data, weights.values.data(), change.rows);
  double largest = 0;
  Vector relative(change.rows);  // Only the differences between predictors count.
  for (Index k = 1; k < change.cols; ++k) {
    std::transform(change.column(k), change.column(k) + change.rows, change.data, relative.begin(),
                   std::minus());
    largest = std::max(
        largest, kernels().largest_where(relative.data(), weights.values.data(), change.rows));
  }
  return largest;
}

void Expansion::accept(IndexSpan support, const double* coefs) {
  std::swap(centre_.eta, trial_eta_);
  centre_.loss = trial_loss_;
  curvature_ = mean_curvature(centre_);
  centre_support_.assign(support.begin(), support.end());
  centre_coefs_.assign(coefs, coefs + support.size());
  moved_.clear();
  moves_.clear();
  has_shift_ = false;
  on_jump(true);
}

std::pair<double, double> Expansion::intercept_step() const {
  const double slope = std::reduce(centre_.slopes.data, centre_.slopes.data + glm_.rows());
  return {slope / curvature_, slope};
}

bool Expansion::focus(IndexSpan working) {
  const bool is_new = std::exchange(is_outdated_, false);
  if (is_new) hessians_ = RowHessians(centre_, glm_.weights);
  on_focus(working, is_new);
  return is_new;
}

}  // namespace regfast
