// The elastic net with bounds: a sum of one Term for each coefficient.
#pragma once

#include "penalty/penalty.hpp"

namespace regfast {

class SeparablePenalty final : public Penalty {
 public:
  explicit SeparablePenalty(Terms terms);

  const Terms& even_terms() const override { return terms_; }
  void localise(double /*alpha*/, IndexSpan /*columns*/, const double* /*beta*/,
                const double* /*slopes*/) override {}
  SeparablePenalty* separable() override { return this; }
  Index block_size(Index /*column*/) const override { return 1; }
  void complete_blocks(Indices& /*columns*/) const override {}

  double value(double alpha, IndexSpan columns, const double* beta) const override;

  void entry_levels(IndexSpan columns, const double* slopes, double* out) const override;
  const Indices& unscreened() const override { return unscreened_; }
  Index screen(const SlopeBounds& slopes, double level, Index* out) const override;

 private:
  // The inverse L1 weight of moving up and down from zero, or zero where a bound forbids the move.
  Vector rise_;
  Vector fall_;
  Indices unscreened_;
};

}  // namespace regfast
