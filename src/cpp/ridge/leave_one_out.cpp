#include "ridge/leave_one_out.hpp"

#include <algorithm>
#include <cmath>

namespace regfast::ridge {

LeaveOneOut::LeaveOneOut(const Weights& weights, Index alphas, Index targets, Details details)
    : weights_(weights), alphas_(alphas), details_(details) {
  for (Index k = 0; k < kParts; ++k) {
    parts_.push_back({Vector(alphas, 0.0),
                      Vector(alphas, 0.0),
                      Array(alphas, targets, 0.0),
                      Array(alphas, targets, 0.0),
                      {}});
  }
}

void LeaveOneOut::record_leverages(const Panel& panel) {
  Part& part = parts_[panel.part];
  const Index count = panel.complements.rows;
  double* leverage = &part.leverage[panel.first_alpha];
  double* total = &part.complement[panel.first_alpha];
  for (Index r = 0; r < std::ssize(panel.rows); ++r) {
    const Index i = panel.rows[r];
    if (weights_.values[i] == 0) continue;
    const double* complement = panel.complements.column(r);
    for (Index k = 0; k < count; ++k) {
      leverage[k] += 1 - panel.units[k] * std::abs(complement[k]);
      total[k] += std::abs(complement[k]);
    }
    for (Index k = 0; k < count; ++k) {
      if (complement[k] <= 0) part.lost.emplace_back(i, panel.first_alpha + k);
    }
    for (Index k = 0; details_.leverages.cols > 0 && k < count; ++k) {
      details_.leverages(panel.first_alpha + k, i) = 1 - panel.units[k] * std::abs(complement[k]);
    }
  }
}

void LeaveOneOut::record_residuals(const Panel& panel, Index target, ConstBlock residuals) {
  double* errors = &parts_[panel.part].errors(panel.first_alpha, target);
  double* squares = &parts_[panel.part].squares(panel.first_alpha, target);
  Vector error(residuals.rows);
  for (Index r = 0; r < std::ssize(panel.rows); ++r) {
    const Index i = panel.rows[r];
    const double weight = weights_.values[i];
    const double* complement = panel.complements.column(r);
    const double* residual = residuals.column(r);
    for (Index k = 0; k < residuals.rows; ++k)
      error[k] = residual[k] / (complement[k] <= 0 ? kInfinity : complement[k]);
    for (Index k = 0; k < residuals.rows; ++k) {
      errors[k] += weight * error[k] * error[k];
      squares[k] += weight * residual[k] * residual[k];
    }
    if (details_.errors.cols > 0) {
      std::ranges::copy(error, &details_.errors(target * alphas_ + panel.first_alpha, i));
    }
  }
}

std::vector<std::pair<Index, Index>> LeaveOneOut::lost() const {
  std::vector<std::pair<Index, Index>> all;
  for (const Part& part : parts_) all.insert(all.end(), part.lost.begin(), part.lost.end());
  std::ranges::sort(all);
  return all;
}

void LeaveOneOut::record_refit(Index row, Index alpha, Index target, double error) {
  parts_[0].errors(alpha, target) += weights_.values[row] * error * error;
  if (details_.errors.cols > 0) details_.errors(target * alphas_ + alpha, row) = error;
}

LeaveOneOut::Totals LeaveOneOut::totals() const {
  const Index targets = parts_[0].errors.cols;
  const auto rows = real(std::ranges::count_if(weights_.values, [](double w) { return w > 0; }));
  Totals sums{Vector(alphas_, 0.0), Array(targets, alphas_, 0.0), Array(targets, alphas_, 0.0)};
  for (Index k = 0; k < alphas_; ++k) {
    double complement = 0;
    for (const Part& part : parts_) {
      sums.dof[k] += part.leverage[k];
      complement += part.complement[k] / rows;
      for (Index t = 0; t < targets; ++t) {
        sums.loo(t, k) += part.errors(k, t);
        sums.gcv(t, k) += part.squares(k, t);
      }
    }
    for (Index t = 0; t < targets; ++t) {
      sums.gcv(t, k) = complement > 0 ? sums.gcv(t, k) / complement / complement : kInfinity;
    }
  }
  return sums;
}

}  // namespace regfast::ridge
