// A GLM's products with X and X' in one read, for iterations that a later step corrects. Dense X is
// read in single precision.
#pragma once

#include "glm/glm.hpp"

namespace regfast {

class RoughPass {
 public:
  // For these rising rows.
  RoughPass(const Glm& glm, Indices rows);

  const RowPass& by_panels() const { return *pass_; }

  // Rounds the coefficients to those that `run` will multiply by.
  void round(Vector& coefs) const {
    pass_->round({coefs.data(), glm_.x.cols(), glm_.predictors, glm_.x.cols()});
  }
  // Adds to `out` the correlations with unit times v, where f(panel, add_predictors, v) writes v
  // for each panel. Its entries should be of order one or less.
  void run(const Vector& coefs, const RowPass::RowFunction& f, double unit, Vector& out) const;

  // H v, on a pass over all rows.
  Vector hessian_times(const RowCurvature& curvature, Vector v) const;

 private:
  const Glm& glm_;
  std::unique_ptr<RowPass> pass_;
  Vector origin_gaps_;  // the pass's origins less the model's
};

}  // namespace regfast
