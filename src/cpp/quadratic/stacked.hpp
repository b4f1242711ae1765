// The sum of several targets' squared losses on one X. Coefficient k p + j is column j's for target
// k, and the Hessian is one block H for each.
#pragma once

#include "quadratic/quadratic.hpp"

namespace regfast {

std::unique_ptr<Quadratic> stacked(std::vector<std::unique_ptr<Quadratic>> targets);

}  // namespace regfast
