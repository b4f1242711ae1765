// The loss of a GLM and its slopes along a sequence of moves, for one read of X each.
//
// Predictors and slopes are updated by their changes, and never recomputed. So the rounding of a
// product shrinks with the moves, and does not grow with the coefficients or the residuals.
#pragma once

#include "glm/rough_pass.hpp"

namespace regfast {

class Gradient {
 public:
  // Starts at a point whose slopes are known, and whose rows' slopes are about `slope_unit` in sum.
  Gradient(const Glm& glm, const Evaluation& at, Vector slopes, double slope_unit);
  // The same function, but that it follows only these of its rows, and takes the loss of the others
  // to be linear.
  Gradient(const Gradient& whole, IndexSpan places);

  // Takes a move of the coefficients, which it may round first, and evaluates the loss there.
  void advance(Vector& move);

  Index rows() const { return rows_.y.rows; }
  // The places of the rows whose slope and curvature are above this share of the mean.
  Indices curved_rows(double share) const;

  double loss = 0;
  Vector slopes;
  Vector curvatures;  // of each predictor, summed over the rows

 private:
  Gradient(const Glm& glm, Indices rows, double slope_unit);

  Block on_panel(Block all, Index panel) const;
  void evaluate(Index panel, Block changes, double* sums);

  const Glm& glm_;
  RoughPass pass_;
  double slope_unit_;

  ChosenRows rows_;
  Array eta_;  // panel after panel, like the next
  Array row_slopes_;
  Vector importances_;

  Vector linear_slopes_;  // of the rows that are not followed, if there are any
  double linear_loss_ = 0;
};

}  // namespace regfast
