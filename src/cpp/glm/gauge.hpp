// Where a loss has a gauge, adding the same to a column's coefficient in every predictor changes
// only the penalty. These choose among the coefficients that differ in that way.
#pragma once

#include "glm/glm.hpp"
#include "solver/iterate.hpp"

namespace regfast {

// Makes the coefficients of a column sum to zero, which is where an L2 penalty is least.
void centre_column(const Glm& glm, Index column, double* coefs);

// Does so for every column, the intercepts' included, whose coefficients all pass the test.
template <class Test>
void centre_gauge(const Glm& glm, double* coefs, Test passes) {
  for (Index c = 0; glm.loss().has_gauge() && c < glm.size() / glm.predictors; ++c) {
    bool all_pass = true;
    for (Index k = 0; k < glm.predictors; ++k) all_pass = all_pass && passes(glm.coefficient(c, k));
    if (all_pass) centre_column(glm, c, coefs);
  }
}

void centre_gauge(const Glm& glm, double* coefs);

// Moves each column of the support to where its penalty is least, and commits the point. Smooth
// ones are centred, lest a step lose its digits along the gauge. An L1 term alone is least at a
// median, and of an even number the lower is taken, so that the answer is unique. Columns that this
// makes non-zero are appended to the working set.
void fix_gauge(const Glm& glm, Iterate& x);

}  // namespace regfast
