// A RowPass over dense X in single precision, for iterations that a later step corrects.
//
// Each panel is centred, scaled to unit columns and rounded. What f writes should be of order one
// or less.
#pragma once

#include "matrix/matrix.hpp"

namespace regfast {

// The columns of x - origin have about these sizes. The origin is rounded to the type of x.
std::unique_ptr<RowPass> single_pass(const Matrix& x, Indices rows, Vector origin,
                                     const Vector& sizes);

}  // namespace regfast
