// How far a point is from optimal, by its KKT conditions and by its duality gap.
#pragma once

#include "solver/iterate.hpp"

namespace regfast {

// One column's violation of its KKT condition, what it is measured against, and its rounding floor.
struct Violation {
  double amount;
  double yardstick;
  double floor;

  // How much of it is clearly more than rounding.
  double excess() const;
  double relative() const;
  bool is_within(double tolerance) const {
    return excess() <= 0 || amount <= tolerance * yardstick;
  }
};

struct Certificate {
  double kkt = 0;     // the worst violation, relative to its column's yardstick
  double excess = 0;  // the same, counting only what is clearly more than rounding
  double gap = 0;     // an upper bound on the objective's excess, beyond rounding
  double loss = 0;
  bool converged = true;   // both are within the tolerance, or down to rounding
  bool is_exact = true;    // no violation is above the rounding floor
  bool has_doubt = false;  // but that floor may hide a column that should move
};

// `columns` have fresh slopes, and include every one that is non-zero or may violate its condition.
// The gap is left at zero for a point that fails on its KKT conditions, unless it `is_final`.
Certificate certify(Iterate& x, IndexSpan columns, double tolerance, bool is_final);

}  // namespace regfast
