#include "ridge/problem.hpp"

#include "core/run.hpp"
#include "linalg/lapack.hpp"
#include "linalg/products.hpp"

namespace regfast::ridge {

Vector Problem::scaled_penalties(double alpha) const {
  Vector scaled = penalties;
  for (double& penalty : scaled) penalty *= alpha;
  return scaled;
}

Array Problem::slopes(Requests requests, ConstBlock coefs) const {
  const CentredMatrix& a = data.centred();
  const Array residuals = a.predict(coefs);
  for (Index k = 0; k < coefs.cols; ++k) {
    const Vector y = data.centred_target(requests[k].target);
    for (Index i = 0; i < a.rows(); ++i)
      residuals(i, k) = a.weights.values[i] * (y[i] - residuals(i, k));
  }
  Array slopes(cols(), coefs.cols);
  a.correlate(residuals, slopes);
  subtract_penalty(requests, coefs, slopes);
  return slopes;
}

Array Problem::moments_of(Requests requests) const {
  const Block yx = data.moments().yx();
  Array moments(cols(), std::ssize(requests));
  for (Index c = 0; c < moments.cols; ++c)
    transpose(yx.part(requests[c].target, 0, 1, cols()), moments.columns(c, 1));
  return moments;
}

Array Problem::slopes_by_moments(Requests requests, ConstBlock coefs) const {
  Array slopes = moments_of(requests);
  lapack::multiply(lapack::plain(data.moments().xx()), lapack::plain(coefs), slopes, 1, -1);
  subtract_penalty(requests, coefs, slopes);
  return slopes;
}

void Problem::subtract_penalty(Requests requests, ConstBlock coefs, Block slopes) const {
  for (Index k = 0; k < coefs.cols; ++k) {
    for (Index j = 0; j < cols(); ++j)
      slopes(j, k) -= requests[k].alpha * penalties[j] * coefs(j, k);
  }
}

void for_each_alpha(Requests requests, const std::function<void(Index, Index)>& visit) {
  for (Index first = 0, end = 0; first < std::ssize(requests); first = end) {
    while (end < std::ssize(requests) && requests[end].alpha == requests[first].alpha) ++end;
    checkpoint();
    visit(first, end - first);
  }
}

}  // namespace regfast::ridge
