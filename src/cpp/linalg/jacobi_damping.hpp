// A diagonal preconditioner for A'A + alpha D, where A has more columns than rows.
//
// Beyond the rank of A that matrix is the penalty alone, and Jacobi's diagonal would scatter that
// one eigenvalue. So t D is added to the diagonal, for the t at which the effective number of
// columns, sum_j v_j / (v_j + t d_j), has fallen to a share of the rows.
#pragma once

#include "core/types.hpp"

namespace regfast {

// That t, for the diagonals v of A'A and d of D. It is zero unless A is wide.
double jacobi_damping(std::span<const double> v, std::span<const double> d, Index rows);

}  // namespace regfast
