// The least-squares fit on a support S, from a penalised one: the step d solves H_SS d = g_S, for
// the loss's slopes g. The factor of H_SS follows S along the path, and takes its entries from
// those that the solver has already formed. All targets share it.
//
// It also keeps e = L^-1 (+-|a_j|), with the signs chosen to make e large. Then eps |e|^2 estimates
// the relative error of d, free of units. Cline, Moler, Stewart and Wilkinson (1979), "An estimate
// for the condition number of a matrix".
#pragma once

#include <optional>

#include "linalg/cholesky.hpp"
#include "solver/iterate.hpp"

namespace regfast {

class RefitFactor {
 public:
  // Whether the quadratic's accurate products, if it has any, come from the rows.
  explicit RefitFactor(bool has_rows) : has_rows_(has_rows) {}

  // The coefficients of some rising columns, target after target, and what they take off the loss.
  struct Fit {
    Indices support;
    Vector coefs;
    double gain = 0;
  };
  // None if that takes the solver: where a bound binds, columns are nearly but not quite dependent,
  // or the factor is too large for sparse X.
  std::optional<Fit> solve(Iterate& x, IndexSpan columns);

 private:
  Indices follow(Quadratic& quadratic, IndexSpan columns);
  void append(const Quadratic& quadratic, const HessianView& hessian, IndexSpan batch,
              Indices& dependent);
  Vector step(Quadratic& quadratic, const double* slopes);
  double error() const { return kEpsilon * dot(probe_.data(), probe_.data(), factor_.size()); }

  bool has_rows_;
  double most_error_ = 0;
  Cholesky factor_;
  Indices members_;
  Vector probe_;  // e
};

}  // namespace regfast
