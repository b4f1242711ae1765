#include "ridge/row_side.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/products.hpp"

namespace regfast::ridge {

RowSide::RowSide(LeastSquares& data, bool is_rotated)
    : a(is_rotated ? data.triangular_columns() : data.centred()),
      rows(a.weights.positive_rows()),
      roots(rows.size()),
      y(is_rotated ? copy_of(data.triangular().z) : Array(size(), data.sample().y.cols())) {
  for (Index i = 0; i < size(); ++i) roots[i] = std::sqrt(a.weights.values[rows[i]]);
  centring = a.is_centred ? roots : Vector(size(), 0.0);
  for (Index t = 0; !is_rotated && t < y.cols; ++t)
    std::ranges::copy(data.centred_target(t, rows), y.column(t));
  scale_rows(y, roots.data());
}

void RowSide::spread(ConstBlock duals, const Vector& scales, Block coefs) const {
  const Array weighted(a.rows(), coefs.cols, 0.0);
  for (Index c = 0; c < coefs.cols; ++c) {
    for (Index i = 0; i < size(); ++i) weighted(rows[i], c) = roots[i] * duals(i, c);
  }
  a.correlate(weighted, coefs);
  scale_rows(coefs, scales.data());
}

}  // namespace regfast::ridge
