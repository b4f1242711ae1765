// The system that conjugate gradients solve at one alpha: a Schur complement of A'A + alpha D, with
// a diagonal preconditioner.
//
// The Jacobi preconditioner removes the columns' units. But where columns are linearly dependent
// and their penalty is negligible, the gradient does not show whether their coefficients have the
// least penalty for their fit. If such columns are few, they are eliminated exactly. Otherwise they
// are preconditioned by D^-1, which keeps the iterates in the range of D^-1 A' and so at the least
// penalty, and only the heaviest are eliminated. On wide data in like units, D^-1 serves all
// penalised columns, since it maps the whole null space to one eigenvalue.
#pragma once

#include "linalg/conjugate_gradients.hpp"
#include "ridge/eliminated_block.hpp"

namespace regfast::ridge {

class SchurSystem {
 public:
  // Finding the dependent columns may take a few solves, of at most `most_iterations` each.
  SchurSystem(const RidgeProblem& problem, double alpha, Index most_iterations);

  const RidgeProblem& problem() const { return problem_; }
  double alpha() const { return alpha_; }
  const EliminatedBlock& block() const { return block_; }
  // Whether a column is iterated on: it is neither constant nor in the block.
  bool has(Index j) const { return inverse_[j] > 0; }
  // The dependent columns outside the block, if any of them has a negligible penalty.
  const Indices& undetermined() const { return undetermined_; }
  // False if some dependent columns may have been missed, or cannot be kept at their least penalty.
  bool is_reliable() const { return is_reliable_; }

  // Adds to `steps` the solutions for these slopes.
  std::vector<Descent> solve(ConstBlock slopes, const StoppingTest& is_done, Index most_iterations,
                             Block steps) const {
    return solve(problem_.scaled_penalties(alpha_), slopes, is_done, most_iterations, steps);
  }

 private:
  double curvature(Index j) const { return problem_.data.curvature(j); }
  bool has_negligible_penalty(Index j) const;
  double weight(Index j) const { return curvature(j) / problem_.penalties[j]; }
  void mark_wide_columns(Indices columns);
  Indices weakly_penalised(double share) const;
  Indices choose_block() const;
  void build_preconditioner();
  // With `ridge` in place of alpha D.
  void multiply(const Vector& ridge, ConstBlock directions, Block out) const;
  std::vector<Descent> solve(const Vector& ridge, ConstBlock slopes, const StoppingTest& is_done,
                             Index most_iterations, Block steps) const;
  bool probe_dependence(Index most_iterations);

  const RidgeProblem& problem_;
  double alpha_;
  std::vector<bool> is_dependent_;
  EliminatedBlock block_;
  Vector inverse_;  // of the preconditioner
  Indices undetermined_;
  bool is_reliable_ = true;
};

}  // namespace regfast::ridge
