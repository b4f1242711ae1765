// The preconditioner of a GLM's Hessian, for conjugate gradients.
//
// Some columns form a block, on which it is each predictor's own Hessian, factored so accurately
// that they are as good as orthonormal. On the others it is the diagonal. The block starts as all
// columns or, if that is dear, as the weak ones that are cheap. It grows to all columns once
// iterating without them has cost as much as their factor.
#pragma once

#include "glm/row_expansion.hpp"
#include "linalg/refined_factor.hpp"
#include "solver/iterate.hpp"

namespace regfast {

class Preconditioner {
 public:
  // For the model's Hessian plus diag(penalties). The block is kept from earlier calls while it
  // serves, unless it `must_be_current`.
  void update(const Iterate& x, const RowExpansion& model, const Vector& penalties,
              bool must_be_current);
  void apply(const Glm& glm, const double* slopes, double* out) const;

  // Learns of the iterations that it has served, and of a move of the linear predictors.
  void count(const Glm& glm, Index iterations);
  void age(double distance) { distance_ += distance; }
  // Whether the block is within a small factor of the Hessian, in every direction.
  bool is_current() const;
  bool has_weak_columns() const { return has_weak_columns_; }
  // The iterations after which the block will take all columns. Zero if they can never fit.
  Index iterations_to_grow(const Glm& glm) const;

 private:
  Indices choose_block(const Iterate& x, const Glm& glm);
  void factor_block(const RowExpansion& model, const Vector& penalties);
  void measure_diagonal(const Iterate& x, const RowExpansion& model, const Vector& penalties);
  void scale_about_means(const Glm& glm, const double* slopes, double* out) const;

  Indices block_;  // rising columns, where p stands for the intercept
  std::vector<RefinedFactor> factors_;
  Vector inverse_diagonal_;  // zero in the block, and empty if that is everything
  Vector means_;
  bool takes_all_ = false;
  bool has_weak_columns_ = true;
  double spent_ = 0;         // on iterations
  double spent_before_ = 0;  // the block was factored
  double distance_ = 0;      // that a predictor may have moved since
};

}  // namespace regfast
