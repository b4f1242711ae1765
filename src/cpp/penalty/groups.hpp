// The sparse-group penalty: a Term for each coefficient, plus the norm |c b| of each group.
//
// Simon, Friedman, Hastie and Tibshirani (2013), "A sparse-group lasso".
#pragma once

#include "penalty/separable.hpp"

namespace regfast {

class GroupPenalty final : public Penalty {
 public:
  // A coefficient whose weight c is zero is in no group. The others may be bounded only at zero,
  // and their L1 weights are the same multiple of c throughout a group. Labels count from zero.
  GroupPenalty(Terms own, Vector weights, const Indices& labels);

  const Terms& even_terms() const override { return even_; }
  void localise(double alpha, IndexSpan columns, const double* beta, const double* slopes) override;

  const Term& own_term(Index j) const override { return own_[j]; }
  double norm_weight(Index j) const override { return weights_[j]; }
  Index block_size(Index j) const override { return std::ssize(block_of(j)); }
  void complete_blocks(Indices& columns) const override;

  double value(double alpha, IndexSpan columns, const double* beta) const override;

  void entry_levels(IndexSpan columns, const double* slopes, double* out) const override;
  const Indices& unscreened() const override { return unscreened_; }
  Index screen(const SlopeBounds& slopes, double level, Index* out) const override;

 private:
  IndexSpan block(Index g) const {
    return IndexSpan(members_).subspan(starts_[g], starts_[g + 1] - starts_[g]);
  }
  IndexSpan block_of(Index j) const { return block(blocks_[j]); }
  // The part of a slope that a coefficient at zero could follow.
  double pull(Index j, double slope) const {
    return std::max(own_[j].upper > 0 ? slope : 0, own_[j].lower < 0 ? -slope : 0);
  }
  double norm(IndexSpan group, const double* beta) const;
  double entry_level(IndexSpan group, const double* slopes) const;

  Terms own_;
  Terms even_;
  Vector weights_;
  Vector inverse_weights_;
  Indices blocks_;   // of each coefficient
  Indices members_;  // block after block
  Indices starts_;
  Indices unscreened_;
  std::unique_ptr<SeparablePenalty> members_alone_;
  mutable std::vector<char> is_listed_;  // of each block; zero between uses
};

}  // namespace regfast
