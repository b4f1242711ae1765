// Passes over the rows of a sparse matrix, a panel at a time.
#pragma once

#include "linalg/kernels.hpp"
#include "matrix/row_pass.hpp"

namespace regfast {

// Gives some rising rows as the columns of a strip, which lasts until the next call. Each thread
// reads through a copy of its own.
template <class T>
using RowReader = std::function<SparseStrip<T>(IndexSpan rows)>;

// The `dense` columns, which rise, and those with an origin other than zero.
Indices packed_columns(IndexSpan dense, std::span<const double> origin);

// A RowPass in which the values of all vectors for one column lie side by side. An entry of X then
// costs one visit to a cache line or a few, and eight vectors take hardly longer than one. The
// reader may leave out the `dense` columns.
template <class T>
std::unique_ptr<RowPass> sparse_pass(const Matrix& x, RowReader<T> read, IndexSpan dense,
                                     Indices rows, Vector origin);

// Whether X is so tall that its whole Gram matrix stays in the cache while the rows go by.
bool sums_gram_by_rows(const Matrix& x);
// The upper triangle of X' diag(weights) X, as a sum of outer products.
template <class T>
void outer_products(const RowReader<T>& reader, Index rows, Index entries, const double* weights,
                    Block out);

}  // namespace regfast
