#include "quadratic/centred.hpp"

#include <cmath>

namespace regfast {

CentredMatrix::CentredMatrix(const Matrix& x, const Weights& weights, const Summary* summary)
    : x(x),
      weights(weights),
      is_centred(summary != nullptr),
      zeros_(is_centred ? 0 : x.cols(), 0.0),
      roots_(weights.values) {
  origin = summary != nullptr ? summary->origin.data() : zeros_.data();
  shift = summary != nullptr ? summary->shift.data() : zeros_.data();
  for (double& root : roots_) root = std::sqrt(root);
}

void CentredMatrix::add(IndexSpan columns, const double* coefs, double* v) const {
  x.add(columns, origin, coefs, v);
  double mean = 0;
  for (Index k = 0; k < std::ssize(columns); ++k) mean += shift[columns[k]] * coefs[k];
  for (Index i = 0; i < rows(); ++i) v[i] -= mean;
}

void CentredMatrix::dots(IndexSpan columns, const double* v, double sum, double* out) const {
  x.dots(columns, origin, v, out);
  for (Index k = 0; k < std::ssize(columns); ++k) out[k] -= shift[columns[k]] * sum;
}

Vector CentredMatrix::weighted(Vector v) const {
  for (Index i = 0; i < rows(); ++i) v[i] *= roots_[i];
  return v;
}

Vector CentredMatrix::times(IndexSpan columns, const double* coefs) const {
  Vector v(rows(), 0.0);
  add(columns, coefs, v.data());
  return weighted(std::move(v));
}

void CentredMatrix::transpose_times(IndexSpan columns, Vector v, double* out) const {
  v = weighted(std::move(v));
  dots(columns, v.data(), std::reduce(v.begin(), v.end()), out);
}

void CentredMatrix::cross(IndexSpan columns, Index added, CrossMemo& memo, Block out) const {
  const Index known = out.cols - added;
  x.cross(columns, origin, weights, memo, out.columns(known, added));
  for (Index c = known; c < out.cols; ++c) {
    for (Index r = 0; r <= c; ++r) {
      out(c, r) = out(r, c) -= shift[columns[r]] * shift[columns[c]];
    }
  }
}

}  // namespace regfast
