// A generalised linear model on some rows: its loss, as a function of one vector of coefficients.
//
// With K linear predictors, coefficient k p + j belongs to column j and predictor k. The K
// intercepts, if any, come last. They are those of the columns measured from their origins.
#pragma once

#include "data/centred.hpp"
#include "data/panels.hpp"
#include "loss/loss.hpp"

namespace regfast {

// What does not depend on X or on the weights.
struct Response {
  const Loss& loss;
  ConstBlock y;
  ConstBlock offsets;  // n x K, or without columns
  // Unless zero, a single intercept is penalised as the coefficient of a column of this value.
  double intercept_scaling = 0;
};

// What is known of some rows, side by side.
struct ChosenRows {
  ChosenRows(const Response& response, const Weights& all_weights, IndexSpan rows);
  Responses responses() const { return {y, weights.data()}; }

  Array y;
  Array offsets;
  Vector weights;
};

// The loss at some coefficients to first order.
struct Sums {
  double loss = 0;
  Vector slopes;
  Vector curvatures;  // of each predictor, summed over the rows
};

// The same to second order, and the most that a move changes a predictor.
struct NewtonSums : Sums {
  Array hessian;
  double step_size = 0;
};

// Rows that lie elsewhere: what is known of them, and how to ask more.
struct Chunks {
  Summary columns;
  std::function<NewtonSums(const Vector& coefs, const Vector& move)> sums;
  std::function<std::vector<Sums>(ConstBlock points)> slopes_at;
  std::function<Array(const Vector& coefs, ConstBlock v)> hessian_times;
};

// The loss at some linear predictors, with its slope and curvature in each of them.
struct Evaluation {
  double loss = 0;
  Array eta;
  Array slopes;
  Array curvatures;
};

class Glm {
 public:
  // Checks that X is finite. With `chunks`, the columns' summary is theirs, so that all chunks
  // share origins. `x` is then one chunk, for `sums`, or a single row of means, for the solver.
  Glm(const Matrix& x, const Response& response, const Weights& weights, bool fit_intercept,
      const Chunks* chunks = nullptr);

  Index rows() const { return x.rows(); }
  Index size() const { return first_intercept() + (fit_intercept ? predictors : 0); }
  Index first_intercept() const { return predictors * x.cols(); }
  bool has_free_intercept() const { return fit_intercept && response.intercept_scaling == 0; }
  const double* origin() const { return design_.origin; }
  Vector origins() const { return {origin(), origin() + x.cols()}; }
  // The mean square of a coefficient's column, about its origin.
  double spread(Index j) const;

  const Loss& loss() const { return response.loss; }
  Responses responses() const { return {response.y, weights.values.data()}; }
  // The loss at these predictors plus the offsets.
  Evaluation evaluate(Array eta) const;
  // Its Hessian there, made positive enough for Newton's step to be finite.
  std::unique_ptr<Curvature> curvature(const Evaluation& at) const;

  // What a unit of a coefficient adds to the linear predictors.
  PredictorColumn column(Index j) const {
    if (j >= first_intercept()) return {*ones_, 0, 0, j - first_intercept()};
    const Index k = j < x.cols() ? 0 : j / x.cols();  // Dividing is slow beside a short column.
    return {x, j - k * x.cols(), origin()[j - k * x.cols()], k};
  }

  // The linear predictors of all coefficients, or of some with all others zero.
  Array predict(const double* coefs) const;
  void predict(IndexSpan some, const double* coefs, Block out) const;
  // A product with all of dense X serves every predictor at the speed of arithmetic.
  double whole_product_cost() const {
    return real(x.entries()) * (cost::kCached + real(predictors) * cost::kBlocked);
  }
  bool prefers_whole_product(IndexSpan some) const {
    return x.is_dense() && predictors >= kLine &&
           whole_product_cost() < real(std::ssize(some)) * x.column_cost(0);
  }
  // The transposes of those maps.
  void correlate(ConstBlock v, double* out) const;
  void correlate(IndexSpan some, ConstBlock v, double* out) const;
  // For each of some coefficients, its column and its squared column times its predictor's v.
  std::vector<PowerSums> power_sums(IndexSpan some, ConstBlock v) const;

  // Z' diag(v) Z for non-negative v, where Z is some rising columns of [X 1]. And its product with
  // B, which goes through the rows, and so keeps the digits that the matrix has lost.
  Array gram(IndexSpan some, const double* v) const;
  Array gram_times(IndexSpan some, const double* v, ConstBlock b) const;
  // The columns of [X 1], without the 1 if there is no intercept.
  Indices all_columns() const { return all_indices(size() / predictors); }
  // The whole Hessian of a row-wise loss, and its products with some columns, through the rows.
  void hessian(const RowCurvature& curvature, Block out) const;
  Array hessian_times(const Curvature& curvature, ConstBlock v) const;
  // The most that a change in the linear predictors moves a row, in the loss's unit.
  double step_size(ConstBlock change) const;
  // Adds the sum over some rows of the Hessian's diagonal in each predictor.
  void add_curvatures(const double* row_weights, ConstBlock diagonal_part, double* totals) const;

  // The sums of a row-wise loss at each column of `points`, in one read of X.
  std::vector<Sums> slopes_at(ConstBlock points) const;
  // The sums over these rows, as one chunk of many. The Hessian comes times any `directions`.
  NewtonSums sums(const double* coefs, const double* move, ConstBlock directions) const;

  // The coefficient for a row or column of the Gram matrix, and a predictor.
  Index coefficient(Index column, Index predictor) const {
    return column < x.cols() ? predictor * x.cols() + column : first_intercept() + predictor;
  }

  Index column_of(Index j) const { return j < first_intercept() ? j % x.cols() : x.cols(); }

  const Matrix& x;
  const Response response;
  const Weights& weights;
  const bool fit_intercept;
  const Index predictors;
  const Chunks* const chunks;
  const Summary columns;

 private:
  Array whole_gram(const double* v) const;

  // Calls visit(predictor, columns of X, their places in `some`, that of its intercept or -1)
  // for each predictor, on threads.
  template <class Visit>
  void by_predictor(IndexSpan some, Visit visit) const;

  Summary origins_;  // without shifts, so that sparse columns stay sparse
  CentredMatrix design_;
  std::unique_ptr<Matrix> ones_;  // the column of the intercepts
  Lazy<RowPass> pass_;            // over the rows that have weight
};

}  // namespace regfast
