// A weighted least-squares problem, and the forms in which its targets can be solved.
//
// A fit begins in the cheapest form and moves down this list if that one proves unfit. The forms
// share what they can between targets, and build it when it is first needed.
//
//   residual   reads X. On tall data it gives way once the working set has grown large.
//   gram       reads the moments. It gives way if they cannot resolve nearly collinear columns.
//   accurate   reads the QR factor of a dense X, or a sparse X itself. Without any rows it reads
//              a factor of the moments, which is robust but no more accurate than they are.
#pragma once

#include <cstdint>

#include "core/run.hpp"
#include "data/moments.hpp"
#include "data/triangular.hpp"
#include "quadratic/quadratic.hpp"

namespace regfast {

enum class Form : std::uint8_t { residual, gram, accurate };

// The form in which to begin `points` solves for each target.
Form cheapest_form(const Sample& sample, Index points);

// Moments skip the rows of weight zero, where a NaN is still an error.
void require_finite_unweighted_rows(const Sample& sample);

class LeastSquares {
 public:
  // Checks that X is finite. `points` is the number of solves to expect for each target.
  LeastSquares(const Sample& sample, bool fit_intercept, Index points, Form first_form);
  // Begins in the Gram form, from the sample's moments.
  LeastSquares(const Sample& sample, bool fit_intercept, Index points,
               std::unique_ptr<Moments> known);

  // For methods that cannot hold a coefficient at rest: gives no curvature, moments or triangle to
  // the columns that centring reduces to rounding. It must precede any use of those.
  void drop_rounded_constants();

  const Sample& sample() const { return sample_; }
  bool has_intercept() const { return fit_intercept_; }
  const Summary& columns() const { return x_; }
  // The squared norms of a column and a target, about their means if there is an intercept.
  double curvature(Index j) const { return spread(x_, j); }
  double target_norm(Index target) const { return std::sqrt(spread(y_, target)); }
  double intercept(Index target, IndexSpan support, const double* coefs) const;
  double intercept(Index target, const double* all_coefs) const;
  // sum_j |b_j| rms(x_j): how far a relative error in b can move a prediction.
  double term_size(IndexSpan support, const double* coefs) const;

  // A target about its mean, if there is an intercept, before weighting: whole or in some rows.
  Vector centred_target(Index target) const;
  Vector centred_target(Index target, IndexSpan rows) const;

  // Each is built by the first call, from any thread.
  const CentredMatrix& centred();
  const Moments& moments();
  const Triangular& triangular() { return rotated().triangular; }
  const CentredMatrix& triangular_columns() { return rotated().columns; }

  Form first_form() const { return first_form_; }
  // The size of working set beyond which a form should give way.
  Index working_limit(Form form) const;
  std::unique_ptr<Quadratic> quadratic(Form form, Index target);

 private:
  // The triangular problem, dressed as an ordinary one.
  struct Rotated {
    explicit Rotated(Triangular rotated);
    Triangular triangular;
    std::unique_ptr<Matrix> matrix;
    Weights ones;
    CentredMatrix columns;
  };

  double spread(const Summary& summary, Index j) const {
    return fit_intercept_ ? std::max(summary.variance[j], 0.0) : summary.mean_square(j);
  }
  void require_in_range() const;
  const Moments& adopt(const std::function<std::unique_ptr<Moments>()>& make);
  const Rotated& rotated();
  std::unique_ptr<Quadratic> residual_form(const CentredMatrix& matrix, Vector y) const;

  Sample sample_;
  bool fit_intercept_;
  Index points_;
  Form first_form_;
  Summary x_;
  Summary y_;
  Indices dropped_;

  Lazy<CentredMatrix> centred_;
  Lazy<Moments> moments_;
  Lazy<Rotated> rotated_;
};

}  // namespace regfast
