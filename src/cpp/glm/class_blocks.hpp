// A preconditioner for some coefficients of a GLM with many classes on a few hundred dense columns.
//
// Each class gets a block D^1/2 R D^1/2 + diag(l2) on its own columns, where D is the Hessian's
// diagonal and R is the correlation matrix of X, which all classes share.
#pragma once

#include "glm/glm.hpp"

namespace regfast {

// R for the columns of X, shrunk a little towards the identity.
Array shrunk_correlations(const Glm& glm);

class ClassBlocks {
 public:
  // The coefficients of a class lie side by side, and its intercept is a block of its own.
  // Those whose diagonal is zero stay where they are.
  ClassBlocks(const Glm& glm, ConstBlock correlations, IndexSpan coefficients,
              const Vector& diagonal, const Vector& l2);

  void solve(double* slopes) const;

 private:
  std::vector<Array> factors_;
};

}  // namespace regfast
