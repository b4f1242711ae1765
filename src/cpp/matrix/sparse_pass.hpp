// A RowPass over compressed rows.
//
// The values of all vectors for one column lie side by side, so an entry of X costs one visit to a
// cache line or a few, and eight vectors take hardly longer than one.
#pragma once

#include "matrix/compressed.hpp"
#include "matrix/row_pass.hpp"

namespace regfast {

// `transposed` holds the rows of x as its columns, and must outlive the pass.
template <class T>
std::unique_ptr<RowPass> sparse_pass(const Matrix& x, const Compressed<T>& transposed, Indices rows,
                                     Vector origin);

}  // namespace regfast
