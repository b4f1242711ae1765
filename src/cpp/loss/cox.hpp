// Minus the log partial likelihood of Cox (1972), with the tied deaths of Breslow or Efron (1977).
//
// At a time when m rows of total weight W die, let S and D sum w exp(eta) over those that survive
// and those that die. With f_k = 1 - k / m for Efron and 1 for Breslow, the time adds
//
//   W / m sum_{k < m} log((S + f_k D) / (f_k W)) - sum_{deaths} w eta
//
// which is zero for a perfect fit. Its Hessian is a diagonal less rank two, or one without ties.
#pragma once

#include "core/run.hpp"
#include "loss/risk_sets.hpp"

namespace regfast {

// It sorts the first y that it is given, and serves that y alone.
class Cox final : public Loss {
 public:
  explicit Cox(const LossSpec& spec) : is_efron_(!spec.parameters.contains("breslow")) {}

  double evaluate(Responses rows, ConstBlock eta, Derivatives out) const override;
  std::unique_ptr<Curvature> curvature(Responses rows, ConstBlock eta,
                                       Array diagonal_part) const override;
  // Any constant will do. An intercept changes nothing, but has the columns centred.
  Vector constant_fit(Responses /*rows*/) const override { return {0.0}; }

  const Timeline& timeline(ConstBlock y) const;
  // The log of the jump in the cumulative hazard at each of its times, for a row with eta = 0.
  void log_hazards(Responses rows, const double* eta, double* out) const;

 private:
  bool is_efron_;
  Lazy<Timeline> timeline_;
};

}  // namespace regfast
