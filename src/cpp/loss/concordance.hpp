// Harrell's concordance, in n log n.
//
// A pair is a death and a row of its stratum that survives that time at risk, and weighs the
// product of their weights. It is concordant if the death has the higher risk, and half so if tied.
#pragma once

#include "loss/loss.hpp"

namespace regfast {

// The share of the pairs' weight that is concordant, or NaN if there are none.
double concordance(Responses rows, const double* risks);

}  // namespace regfast
