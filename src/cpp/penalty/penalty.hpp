// A convex penalty, times alpha: a Term for each coefficient, plus a norm |c b| for each group. A
// *block* is a group, or a coefficient that is in none.
//
// Near a point, a block is stood in for by one Term a coefficient. These *local terms* let the
// certificate and the working set go column by column. They must equal the penalty at the point,
// violate the optimality conditions as it does there, and nowhere exceed it, so that their duality
// gap bounds the true one. A norm w |b| has the L1 terms w |d_j b_j| for the unit vector d along
// the block or, where the block is zero, along its slopes.
//
// Every list of columns that is passed here holds whole blocks, each in one run.
#pragma once

#include "matrix/matrix.hpp"
#include "penalty/term.hpp"

namespace regfast {

class SeparablePenalty;

// Every slope, to within an uncertainty that may be zero.
struct SlopeBounds {
  const double* estimate;  // padded to whole lines
  Uncertainty uncertainty;
};

class Penalty {
 public:
  virtual ~Penalty() = default;

  Index size() const { return std::ssize(terms_); }
  // The local terms, at alpha = 1. At first they are the even ones.
  const Terms& terms() const { return terms_; }
  // Those about zero with equal slopes. Violations are measured against these, for a local weight
  // vanishes with its coefficient's share of the block.
  virtual const Terms& even_terms() const = 0;
  // Reweights the local terms of these columns for a point and its slopes.
  virtual void localise(double alpha, IndexSpan columns, const double* beta,
                        const double* slopes) = 0;

  // This, if each block is one coefficient, so that the local terms are the penalty itself.
  virtual SeparablePenalty* separable() { return nullptr; }
  // A coefficient's own term, and its weight c in the norm of its group, which is zero without one.
  virtual const Term& own_term(Index j) const { return terms_[j]; }
  virtual double norm_weight(Index /*j*/) const { return 0; }
  virtual Index block_size(Index column) const = 0;
  // Adds the rest of each block that the list meets, and puts each block in one run.
  virtual void complete_blocks(Indices& columns) const = 0;

  virtual double value(double alpha, IndexSpan columns, const double* beta) const = 0;

  // For each of some columns, the least alpha at which these slopes leave its block at zero. It is
  // zero for the `unscreened` columns, which no alpha holds there.
  virtual void entry_levels(IndexSpan columns, const double* slopes, double* out) const = 0;
  double highest_entry_level(const double* slopes) const {
    Indices columns = all_indices(size());
    complete_blocks(columns);
    Vector levels(size());
    entry_levels(columns, slopes, levels.data());
    return std::ranges::max(levels);
  }
  virtual const Indices& unscreened() const = 0;
  // Lists the blocks whose entry level may reach `level`, and counts their columns.
  virtual Index screen(const SlopeBounds& slopes, double level, Index* out) const = 0;

 protected:
  explicit Penalty(Terms terms) : terms_(std::move(terms)) {}

  Terms terms_;
};

}  // namespace regfast
