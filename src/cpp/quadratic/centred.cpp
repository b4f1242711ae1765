#include "quadratic/centred.hpp"

#include <cmath>

namespace regfast {

double sum_of(const Vector& v) { return std::reduce(v.begin(), v.end()); }

CentredMatrix::CentredMatrix(const Matrix& x, const Weights& weights, const Summary* summary)
    : x(x),
      weights(weights),
      is_centred(summary != nullptr),
      zeros_(is_centred ? 0 : x.cols(), 0.0),
      roots_(weights.values) {
  origin = is_centred ? summary->origin.data() : zeros_.data();
  shift = is_centred ? summary->shift.data() : zeros_.data();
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

Vector CentredMatrix::times(IndexSpan columns, const double* coefs) const {
  Vector v(rows(), 0.0);
  add(columns, coefs, v.data());
  for (Index i = 0; i < rows(); ++i) v[i] *= roots_[i];
  return v;
}

void CentredMatrix::transpose_times(IndexSpan columns, Vector v, double* out) const {
  for (Index i = 0; i < rows(); ++i) v[i] *= roots_[i];
  dots(columns, v.data(), sum_of(v), out);
}

void CentredMatrix::cross(IndexSpan a, IndexSpan b, Block out) const {
  x.cross(a, b, origin, weights, out);
  for (Index c = 0; c < out.cols; ++c) {
    for (Index r = 0; r < out.rows; ++r) out(r, c) -= shift[a[r]] * shift[b[c]];
  }
}

}  // namespace regfast
