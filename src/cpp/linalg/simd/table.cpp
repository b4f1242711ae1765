// The kernels of the instruction set REGFAST_ISA. CMake compiles this file once for each set.
#include "linalg/simd/blocks.hpp"
#include "linalg/simd/data.hpp"
#include "linalg/simd/elementwise.hpp"
#include "linalg/simd/gather.hpp"
#include "linalg/simd/screening.hpp"
#include "linalg/simd/singles.hpp"

#define REGFAST_QUOTE(name) #name
#define REGFAST_NAME(name) REGFAST_QUOTE(name)

namespace regfast::REGFAST_ISA {

template <class T>
constexpr DataKernels<T> kDataKernels{
    .column_sums = column_sums<T>,
    .row_sums = row_sums<T>,
    .row_dots = row_dots<T>,
    .add = add<T>,
    .add_weighted = add_weighted<T>,
    .pack = pack<T>,
    .pack_singles = pack_singles<T>,
};

extern constinit const Kernels table{
    .name = REGFAST_NAME(REGFAST_ISA),
    .floats = kDataKernels<float>,
    .doubles = kDataKernels<double>,
    .signed_bytes = kDataKernels<std::int8_t>,
    .bytes = kDataKernels<std::uint8_t>,
    .sparse_floats = {gather<float>, scatter<float>},
    .sparse_doubles = {gather<double>, scatter<double>},
    .add_products = add_products,
    .add_combinations = add_combinations,
    .transpose = transpose<false>,
    .add_transposed = transpose<true>,
    .add_row_products = add_row_products,
    .add_column_products = add_column_products,
    .forward = forward,
    .backward = backward,
    .rotate = rotate,
    .exp = exp,
    .log = log,
    .log1p = log1p,
    .sum = sum,
    .largest_where = largest_where,
    .quantise = quantise,
    .sketch_dots = sketch_dots,
    .shortlist = shortlist,
};

}  // namespace regfast::REGFAST_ISA
