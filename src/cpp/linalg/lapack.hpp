// Typed calls to the LAPACK that the host provides as function pointers, so nothing is linked.
#pragma once

#include <functional>
#include <string_view>

#include "core/types.hpp"

namespace regfast::lapack {

// Looks up every routine by name. Each must take 32-bit integers.
void load(const std::function<void*(std::string_view)>& find);

// Overwrites the lower triangle with its Cholesky factor. False if it is not positive definite.
bool cholesky(Block matrix);

// Overwrites b with (L L')^-1 b.
void cholesky_solve(ConstBlock factor, Block b);

// Folds `rows` into an upper triangle: [triangle top; rows bottom] is rotated until `rows` is zero.
// `rows` itself is left as scratch.
void fold_rows(Block triangle, Block top, Block rows, Block bottom);

}  // namespace regfast::lapack
