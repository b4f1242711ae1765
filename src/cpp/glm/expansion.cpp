#include "glm/expansion.hpp"

#include <algorithm>
#include <utility>

#include "core/run.hpp"
#include "core/trace.hpp"

namespace regfast {
namespace {

constexpr double kLeastCurvature = 1e-30;

Trace hessians("Hessians");

Vector typical_curvatures(const Glm& glm, double curvature) {
  checkpoint();
  Vector curvatures(glm.size());
  for (Index j = 0; j < glm.size(); ++j) curvatures[j] = curvature * glm.spread(j);
  return curvatures;
}

}  // namespace

Expansion::Expansion(const Glm& glm, LossAndCurvature null, Vector intercepts)
    : Quadratic(typical_curvatures(glm, std::max(null.curvature, kLeastCurvature)),
                std::sqrt(std::max(
                    {2 * null.loss, null.curvature * square(glm.loss().unit()), kLeastCurvature}))),
      glm_(glm),
      totals_{null.loss, std::max(null.curvature, kLeastCurvature)},
      null_curvature_(totals_.curvature),
      centre_coefs_(std::move(intercepts)),
      scratch_(glm.size(), 0.0) {
  for (Index j = glm.first_intercept(); j < glm.size(); ++j) centre_support_.push_back(j);
}

// For squared loss this is |y| + sum_j |a_j b_j|: the residual's own size, and the error of the
// predictors. Here |y| and the norms are those of the null model, so each part is scaled to now:
//
//   share(loss) |y|                                       as slopes fall with the loss
//   share(curvature) (magnitude + sqrt(null curvature))   as curvature carries an error in eta
//
// The square root is the magnitude of a predictor of one unit, which the link itself rounds.
// A share is a ratio to the null model, with a margin for the few rows that may carry all of it.
double Expansion::rounding_scale(double coefficient_magnitude) const {
  constexpr double kMargin = 100;
  constexpr double kLeastShare = 1e-10;
  const auto share = [&](double now, double null) {
    return std::max(now / null, std::clamp(kMargin * now / null, kLeastShare, 1.0));
  };
  return std::min(share(2 * totals_.loss, square(target_norm())), 1.0) * target_norm() +
         share(totals_.curvature, null_curvature_) *
             (coefficient_magnitude + std::sqrt(null_curvature_) * glm_.loss().unit());
}

// A far-out row dominates a column's norm, but leaves no rounding once it is confidently right. So
// the active norm is sqrt(H_jj), rescaled to the null model's total curvature, with a margin.
void Expansion::renew_curvature(Index j, double curvature) {
  constexpr double kMargin = 100;
  set_curvature(j, curvature, kMargin * std::sqrt(curvature * null_curvature_ / totals_.curvature));
}

Indices Expansion::aliases(Index j) const {
  Indices others;
  for (Index k = 0; glm_.loss().has_gauge() && k < glm_.predictors; ++k) {
    if (const Index i = glm_.coefficient(glm_.column_of(j), k); i != j) others.push_back(i);
  }
  return others;
}

double Expansion::trial_rounding(double noise, double /*move_magnitude*/) const {
  return noise *
         (std::sqrt(2 * std::abs(totals_.loss)) + std::sqrt(null_curvature_) * glm_.loss().unit());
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
  on_jump(false);
}

void Expansion::accept(IndexSpan support, const double* coefs) {
  totals_ = keep_trial();
  totals_.curvature = std::max(totals_.curvature, kLeastCurvature);
  centre_support_.assign(support.begin(), support.end());
  centre_coefs_.assign(coefs, coefs + support.size());
  moved_.clear();
  moves_.clear();
  on_jump(true);
}

bool Expansion::prepare_hessian(IndexSpan working) {
  const bool is_new = std::exchange(is_outdated_, false);
  hessians.count(is_new ? 1 : 0);
  on_prepare(working, is_new);
  return is_new;
}

Vector Expansion::scattered(IndexSpan some, const double* values) const {
  Vector whole(size(), 0.0);
  for (Index k = 0; k < std::ssize(some); ++k) whole[some[k]] = values[k];
  return whole;
}

}  // namespace regfast
