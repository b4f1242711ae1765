// Which columns enter the factor of an active-set step.
//
// A candidate is judged on the slope that it will have once the members have moved, so that of
// several correlated columns only those that add something enter. One that depends on the members
// has no pivot. It is swapped in along the null direction instead, as in the simplex method.
#pragma once

#include <cstdint>

#include "solver/steps/support_factor.hpp"

namespace regfast {

class Admission {
 public:
  enum class Verdict : std::uint8_t {
    refused,
    taken,      // appended, or moved along its null direction to zero or a bound
    displaced,  // it has pushed out a member, and has yet to take its place
    gram_too_inaccurate,
  };

  explicit Admission(Fidelity fidelity) : fidelity_(fidelity) {}

  // Offers the candidates, `quota` at a time, until some enter. The verdict is `refused` if none
  // did. If the members' slopes `are_fresh`, their rounding cancels most of a candidate's.
  Verdict admit(Iterate& x, SupportFactor& factor, IndexSpan candidates, Index quota,
                bool are_fresh);

  // Whether all that last entered are back where they started.
  bool was_undone(const Iterate& x) const;
  // Whether a column was kept out of a nearly flat direction, on a slope of mere rounding.
  bool has_met_flat_direction() const { return has_met_flat_direction_; }
  // A pivot that keeps less than this share of its column's curvature may be mostly rounding.
  static constexpr double kSmallPivot = 1e-3;
  // Whether a column's pivot is checked however large it is.
  bool checks_pivot(const Iterate& x, Index j) const;
  void check_every_pivot() { checks_every_pivot_ = true; }

 private:
  struct Entry {
    Index column;
    double beta;  // before it entered
  };

  Verdict offer(Iterate& x, SupportFactor& factor, IndexSpan group);
  Verdict consider(Iterate& x, SupportFactor& factor, Candidate candidate);
  double slope_error(const Iterate& x, const Candidate& candidate) const;

  Fidelity fidelity_;
  bool checks_every_pivot_ = false;
  bool has_met_flat_direction_ = false;
  double residual_norm_ = 0;  // that the rounding of a candidate's slope scales with
  std::vector<Entry> entered_;
  Indices wanted_;
};

}  // namespace regfast
