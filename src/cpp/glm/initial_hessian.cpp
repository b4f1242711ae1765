#include "glm/initial_hessian.hpp"

#include <algorithm>
#include <cmath>

#include "glm/gauge.hpp"
#include "linalg/jacobi_damping.hpp"
#include "linalg/kernels.hpp"
#include "linalg/lapack.hpp"
#include "linalg/products.hpp"

namespace regfast {

InitialHessian::InitialHessian(const Glm& glm) : glm_(glm), factors_(glm) {
  const Index p = glm.x.cols();
  Vector centre(p);
  Vector spreads(p);
  for (Index j = 0; j < p; ++j) {
    centre[j] = glm.fit_intercept ? glm.columns.mean(j) : 0;
    spreads[j] = glm.fit_intercept ? std::max(glm.columns.variance[j], 0.0) : glm.spread(j);
  }
  if (glm.x.is_dense()) {
    covariance_ =
        std::make_shared<LowRankMoments>(low_rank_moments(glm.x, glm.weights, centre, spreads));
  } else {
    covariance_ = std::make_shared<LowRankMoments>(LowRankMoments{Array(p, 0), std::move(spreads)});
  }
}

void InitialHessian::set_penalty(const Terms& terms, double alpha) {
  inverses_.clear();
  l2_.resize(glm_.x.cols() + 1);
  held_.clear();
  for (Index j = 0; j < glm_.x.cols(); ++j) {
    l2_[j] = alpha * terms[j].l2;
    if (terms[j].is_fixed() || glm_.spread(j) == 0) held_.push_back(j);
  }
  l2_.back() = glm_.fit_intercept ? alpha * terms.back().l2 : 0;
  factors_.set_penalty(l2_, held_);
  diagonal_ = covariance_->residual;
  const double damping = jacobi_damping(diagonal_, l2_, std::ssize(glm_.weights.positive_rows()));
  axpy(damping, l2_.data(), glm_.x.cols(), diagonal_.data());
}

const InitialHessian::Inverse& InitialHessian::inverse_at(int octave) {
  std::shared_ptr<Inverse>& known = inverses_[octave];
  if (known) return *known;
  Inverse& inverse = *(known = std::make_shared<Inverse>());
  const double curvature = std::exp2(octave);
  inverse.diagonal.resize(glm_.x.cols());
  for (Index j = 0; j < glm_.x.cols(); ++j)
    inverse.diagonal[j] = 1 / (curvature * diagonal_[j] + l2_[j]);
  for (const Index j : held_) inverse.diagonal[j] = 0;
  inverse.correction = copy_of(covariance_->factor);
  scale_rows(inverse.correction, inverse.diagonal.data());
  const Array capacitance =
      lapack::product(lapack::transposed(covariance_->factor), lapack::plain(inverse.correction));
  if (capacitance.cols == 0) return inverse;
  for (Index c = 0; c < capacitance.cols; ++c) capacitance(c, c) += 1 / curvature;
  lapack::cholesky(capacitance);
  mirror_lower(capacitance);
  lapack::divide_right(inverse.correction, capacitance);
  return inverse;
}

void InitialHessian::solve_columns(const Indices& predictors, const Inverse& inverse,
                                   Vector& slopes) const {
  const Index p = glm_.x.cols();
  const Array own(inverse.correction.cols > 0 ? p : 0, std::ssize(predictors));
  for (Index c = 0; c < own.cols; ++c) {
    double* column = &slopes[predictors[c] * p];
    std::copy_n(column, own.rows, own.column(c));
    for (Index j = 0; j < p; ++j) column[j] *= inverse.diagonal[j];
  }
  if (own.rows == 0) return;
  const Array reduced = lapack::product(lapack::transposed(inverse.correction), lapack::plain(own));
  lapack::multiply(lapack::plain(inverse.correction), lapack::plain(reduced), own);
  for (Index c = 0; c < own.cols; ++c) axpy(-1, own.column(c), p, &slopes[predictors[c] * p]);
}

void InitialHessian::solve(const Vector& curvatures, Vector& slopes) {
  const Index p = glm_.x.cols();
  const double* means = glm_.columns.shift.data();  // about the origins
  const auto intercept = [&](Index k) -> double& { return slopes[glm_.first_intercept() + k]; };
  const Array along_factors = factors_.extract(slopes);
  std::map<int, Indices> groups;
  for (Index k = 0; k < glm_.predictors; ++k) {
    if (glm_.fit_intercept) axpy(-intercept(k), means, p, &slopes[k * p]);
    groups[static_cast<int>(std::lround(std::log2(curvatures[k])))].push_back(k);
  }
  std::erase_if(inverses_, [&](const auto& entry) { return !groups.contains(entry.first); });
  for (const auto& [octave, predictors] : groups)
    solve_columns(predictors, inverse_at(octave), slopes);
  for (Index k = 0; glm_.fit_intercept && k < glm_.predictors; ++k)
    intercept(k) = intercept(k) / (curvatures[k] + l2_.back()) - dot(means, &slopes[k * p], p);
  factors_.insert(along_factors, slopes);
  centre_gauge(glm_, slopes.data());
}

}  // namespace regfast
