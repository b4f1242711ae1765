// The system on which conjugate gradients solve one alpha: a Schur complement and its scaling.
//
// Scaling by the diagonal removes the columns' units. But where columns are dependent and their
// penalty is feeble, no slope reveals whether their coefficients have the least penalty for their
// fit. Such columns are "tied". If they are few, they are eliminated as an exact block. Otherwise
// they are scaled by D^-1, whose iterates have the least penalty by construction, and only those
// that would swamp the rest are eliminated. On wide data in like units, all penalised columns
// are scaled so, since that gathers the whole null space in one eigenvalue.
#pragma once

#include "linalg/conjugate_gradients.hpp"
#include "ridge/exact_block.hpp"

namespace regfast::ridge {

class ReducedSystem {
 public:
  // Finding the ties may take a few solves, of at most `most_iterations` each.
  ReducedSystem(const Problem& problem, double alpha, Index most_iterations);

  const Problem& problem() const { return problem_; }
  double alpha() const { return alpha_; }
  const ExactBlock& block() const { return block_; }
  // Whether a column is iterated on: it is neither constant nor in the block.
  bool has(Index j) const { return inverse_[j] > 0; }
  // The tied columns outside the block, if any of them has a feeble penalty.
  const Indices& feeble_ties() const { return feeble_ties_; }
  // False if some ties may have been missed, or cannot be kept at their least penalty.
  bool is_sound() const { return is_sound_; }

  // Adds to `step` the solution for these slopes, until is_done(what is left of them).
  Descent descend(Vector slopes, const std::function<bool(const Vector&)>& is_done,
                  Index most_iterations, double* step) const {
    return descend(problem_.scaled_penalties(alpha_), std::move(slopes), is_done, most_iterations,
                   step);
  }

 private:
  double curvature(Index j) const { return problem_.data.curvature(j); }
  bool is_feeble(Index j) const;
  double weight(Index j) const { return curvature(j) / problem_.penalties[j]; }
  void tie_wide_columns(Indices columns);
  Indices suspects(double share) const;
  Indices choose_block() const;
  void scale();
  // With `ridge` in place of alpha D.
  void multiply(const Vector& ridge, const Vector& direction, Vector& out) const;
  Descent descend(const Vector& ridge, Vector slopes,
                  const std::function<bool(const Vector&)>& is_done, Index most_iterations,
                  double* step) const;
  bool find_ties(Index most_iterations);

  const Problem& problem_;
  double alpha_;
  std::vector<bool> is_tied_;
  ExactBlock block_;
  Vector inverse_;  // of the scaling
  Indices feeble_ties_;
  bool is_sound_ = true;
};

}  // namespace regfast::ridge
