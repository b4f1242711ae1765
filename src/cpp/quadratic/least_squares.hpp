// A weighted least-squares problem, and the forms in which its targets can be solved.
//
// A fit begins in the cheapest form and moves down this list if that one proves unfit. The forms
// share what they can between targets, and build it when it is first needed.
//
//   residual   reads X. On tall data it gives way once the working set has grown large.
//   gram       reads the moments. It gives way if they cannot resolve nearly collinear columns.
//   accurate   reads the QR factor of a dense X, or a sparse X itself.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>

#include "quadratic/moments.hpp"
#include "quadratic/quadratic.hpp"
#include "quadratic/triangular.hpp"

namespace regfast {

enum class Form : std::uint8_t { residual, gram, accurate };

class LeastSquares {
 public:
  // Checks that X is finite. `points` is the number of solves to expect for each target.
  LeastSquares(const Sample& sample, bool fit_intercept, Index points);

  const Sample& sample() const { return sample_; }
  const Summary& columns() const { return x_; }
  // The squared norms of a column and a target, about their means if there is an intercept.
  double curvature(Index j) const { return spread(x_, j); }
  double target_norm(Index target) const { return std::sqrt(spread(y_, target)); }
  double intercept(Index target, IndexSpan support, const double* coefs) const;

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
  bool gram_repays() const;
  const Moments& moments();
  std::unique_ptr<Quadratic> residual_form(const CentredMatrix& matrix, Vector y) const;

  Sample sample_;
  bool fit_intercept_;
  Index points_;
  Form first_form_;
  Summary x_;
  Summary y_;

  std::mutex mutex_;
  std::optional<CentredMatrix> centred_;
  std::optional<Moments> moments_;
  std::optional<Rotated> rotated_;
};

}  // namespace regfast
