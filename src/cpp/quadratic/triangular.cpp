#include "quadratic/triangular.hpp"

#include <cmath>

#include "linalg/kernels.hpp"
#include "linalg/lapack.hpp"

namespace regfast {

Triangular::Triangular(const Sample& sample, const Summary* x, const Summary* y)
    : r(sample.x.cols() + 1, sample.x.cols(), 0.0), z(r.rows, sample.y.cols(), 0.0) {
  const Index p = r.cols;
  const Vector zeros(p + z.cols, 0.0);
  const bool centred = x != nullptr;
  const auto fold = [&](Block panel, IndexSpan /*rows*/) {
    const double* roots = panel.column(p + z.cols);
    for (Index j = 0; centred && j < p + z.cols; ++j) {
      const double shift = j < p ? x->shift[j] : y->shift[j - p];
      for (Index i = 0; i < panel.rows; ++i) panel(i, j) -= shift * roots[i];
    }
    lapack::fold_rows(r.part(0, 0, p, p), z.part(0, 0, p, z.cols), panel.columns(0, p),
                      panel.columns(p, z.cols));
    for (Index t = 0; t < z.cols; ++t) {
      z(p, t) += dot(panel.column(p + t), panel.column(p + t), panel.rows);
    }
  };
  for_panels(sample, sample.rows(), centred ? x->origin.data() : zeros.data(),
             centred ? y->origin.data() : zeros.data(), fold);
  for (Index t = 0; t < z.cols; ++t) z(p, t) = std::sqrt(z(p, t));
}

}  // namespace regfast
