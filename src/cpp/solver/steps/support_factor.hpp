// Newton's system on a set F of free columns, (H_FF + diag(l2)) d = g, as F changes.
//
// It keeps the factor L L' of the matrix, and q = L^-1 g, where g is the objective's slope. Then
// d = L'^-1 q, and |q| is the distance to the minimum in the norm of the matrix.
//
// Forming H squares the condition number, which shows as cancellation in a new column's pivot.
// Such a column is orthogonalised against A itself, which makes L as good as a QR factor.
// Bjorck (1987), "Stability analysis of the method of seminormal equations for linear least
// squares problems".
#pragma once

#include "linalg/cholesky.hpp"
#include "solver/iterate.hpp"
#include "solver/steps/step.hpp"

namespace regfast {

// A column on its way into F. Let z solve (H_FF + diag(l2)) z = H_Fj: raising the column's
// coefficient by one and lowering those of F by z is the move that changes the fit least.
struct Candidate {
  Index column;
  double* row;       // L' z
  double curvature;  // along that move; the square of the column's pivot
  double slope;      // the column's slope once F is at its minimum
  double magnitude;  // |a_j| + sum_i |z_i| |a_i|, which scales the rounding of the slope
  double error;      // of the curvature
  double accuracy;   // the share of the curvature that its error may be
  bool is_refined = false;

  bool is_reliable() const { return error < accuracy * curvature; }
};

class SupportFactor {
 public:
  static constexpr Index kMostBatch = 36;

  SupportFactor(Index columns, Fidelity fidelity) : fidelity_(fidelity), is_member_(columns, 0) {}

  Index size() const { return std::ssize(members_); }
  const Indices& members() const { return members_; }
  bool contains(Index j) const { return is_member_[j] != 0; }
  // Whether some pivot needed refining, so that one Newton step may not reach the minimum.
  bool is_ill_conditioned() const { return std::ranges::count(refined_, 1) > 0; }

  // Makes room for this many members.
  void reserve(Index capacity);
  void clear();
  void release();
  void raise_rank_threshold() { rounding_ *= 10; }
  void reset_rank_threshold() { rounding_ = kEpsilon; }
  void remove(IndexSpan rising_positions);
  void remove(Index position) { remove({&position, 1}); }
  // Makes these columns the members, by one factorisation. It stays empty unless every squared
  // pivot keeps this share of its diagonal.
  void assign(const Iterate& x, IndexSpan columns, double least_share);
  // Takes the members' pieces from the point, and g from its slopes.
  void load(const Iterate& x);

  // The Newton step d, its length |q|, and the effect on g of taking a fraction of it.
  const double* newton_step();
  double decrement() const { return std::sqrt(dot(q_.data(), q_.data(), size())); }
  void advance(double fraction);

  // A move of the members along sign * direction, and the position of the one that blocks it by
  // reaching zero or a bound before `limit`, or -1.
  struct Move {
    double length;
    Index blocker;
  };
  Move ratio_test(const Iterate& x, const double* direction, double sign, double limit) const;
  void move_members(Iterate& x, const double* direction, double sign, Move move) const;
  // Takes the whole Newton step, cut off where each member reaches zero or a bound, and removes
  // those members. It refuses unless that gains more than this fraction of the step would.
  bool project(Iterate& x, double fraction);

  // The candidates that share one reading of L. Their products with each other are unblocked.
  Index batch_size() const;
  // Readies up to that many columns for `examine`. A removal undoes that; appending one does not.
  void prepare(const HessianView& hessian, IndexSpan batch);
  Candidate examine(const Iterate& x, const HessianView& hessian, Index j, Index place);
  // Computes z, and from it the candidate's true rounding errors.
  void regress(const Iterate& x, Candidate& candidate);
  // After `regress`, corrects the candidate against the rows.
  void refine_pivot(const Iterate& x, Candidate& candidate);
  const double* z() const { return z_.data(); }
  void append(const Iterate& x, const Candidate& candidate, Piece piece);

 private:
  double sum_magnitudes(const Iterate& x, Candidate& candidate) const;

  Fidelity fidelity_;
  double rounding_ = kEpsilon;  // of a refined pivot, relative to its magnitude
  Cholesky factor_;
  Indices members_;
  std::vector<Piece> pieces_;
  std::vector<char> refined_;
  std::vector<char> is_member_;
  Vector q_;
  Vector z_;
  Array batch_;
  std::vector<const double*> appended_;  // the rows of L that are newer than the batch
};

}  // namespace regfast
