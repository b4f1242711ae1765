// Which columns a solve looks at.
//
// A survey bounds every column's slope. Those that the bound cannot clear are examined exactly, so
// the check of all columns is rigorous. The working set is the support and the strongest of the
// rest: on a path, those that the strong rule expects to enter.
//
// Tibshirani et al. (2012), "Strong rules for discarding predictors in lasso-type problems".
#pragma once

#include "solver/iterate.hpp"

namespace regfast {

class WorkingSet {
 public:
  WorkingSet(const Quadratic& quadratic, const Penalty& penalty);

  // Bounds the slopes at a point that was just committed.
  void survey(Iterate& x);

  // Roughly the alpha that the surveyed point belongs to: its largest slope over its L1 weight.
  double entry_alpha(Iterate& x);

  // The working set, and every other column that would move at an alpha of `level` or is near
  // enough for rounding to hide it. Their slopes are brought up to date.
  const Indices& examine(Iterate& x, double level);

  // Rebuilds the working set from the columns last examined, keeping those that would move at
  // `level`, or all columns. Tells whether it had to leave out some that violate their condition.
  bool rebuild(Iterate& x, double level, bool takes_all);

  // Whether the last rebuild brought in a column that wants to move, or may want to.
  bool has_grown() const { return has_grown_; }

 private:
  IndexSpan shortlist(Iterate& x, double level);

  // The inverse L1 weight of moving up and down from zero. Zero where a bound forbids it.
  Vector rise_;
  Vector fall_;
  Indices pinned_;  // columns that no bound on the slope can clear
  double largest_reach_ = 0;
  Survey survey_{};
  Buffer<Index> shortlist_;
  Indices examined_;
  Index examined_working_ = 0;  // how many of them were in the working set
  std::vector<char> is_listed_;
  std::vector<Claim> claims_;
  bool has_grown_ = false;
};

}  // namespace regfast
