// Dense storage in a type that the kernels do not read: wider integers, and half precision.
//
// Panels are converted as they are packed, which is all that moments need. Any other use converts
// the whole matrix, once.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "matrix/matrix.hpp"

namespace regfast {

// IEEE 754's binary16.
struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    const unsigned exponent = bits / 1024U % 32U;
    const double fraction = bits % 1024U;
    const auto unit =
        std::bit_cast<double>(std::uint64_t{1023U - 25U + std::max(exponent, 1U)} << 52U);
    const double finite = (exponent == 0 ? fraction : 1024 + fraction) * unit;
    const double other = fraction == 0 ? kInfinity : std::numeric_limits<double>::quiet_NaN();
    return std::copysign(exponent < 31 ? finite : other, bits < 32768 ? 1.0 : -1.0);
  }
};

// out[i] is the value at `column + rows[i] * stride`.
using Converter = void (*)(const std::byte* column, Index stride, IndexSpan rows, double* out);

template <class T>
void convert(const std::byte* column, Index stride, IndexSpan rows, double* out) {
  for (const Index i : rows) {
    T value;
    std::memcpy(&value, column + i * stride, sizeof value);
    *out++ = static_cast<double>(value);
  }
}

// A view of the caller's storage. Strides count bytes.
std::unique_ptr<Matrix> converted_matrix(Converter converter, const std::byte* data, Index rows,
                                         Index cols, Index row_stride, Index col_stride);

}  // namespace regfast
