// Matrices side by side, each in its own storage: the dense, sparse and categorical columns of a
// table.
//
// A stack that is mostly full counts as dense, and is read in packed panels. Any other is read a
// few rows at a time as a sparse matrix, with only its dense parts packed.
#pragma once

#include "matrix/matrix.hpp"

namespace regfast {

// The parts have the same rows.
std::unique_ptr<Matrix> hstack(std::vector<std::unique_ptr<Matrix>> parts);

}  // namespace regfast
