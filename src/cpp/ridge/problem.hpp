// Ridge regression: minimise |y - A b|^2 + alpha b'D b, for a diagonal D that may hold zeros.
//
// Where that has many minimisers, as at alpha = 0 on dependent columns, the answer is their limit
// as alpha falls: the one of least penalty.
#pragma once

#include <span>

#include "quadratic/least_squares.hpp"

namespace regfast::ridge {

// One target at one alpha.
struct Request {
  double alpha;
  Index target;
};
using Requests = std::span<const Request>;

struct Problem {
  LeastSquares& data;
  Vector penalties;  // the diagonal of D

  Index cols() const { return std::ssize(penalties); }
  Index targets() const { return data.sample().y.cols(); }
  Vector scaled_penalties(double alpha) const;

  // A'(y - A b) - alpha D b for each request and its column of `coefs`, from the rows.
  Array slopes(Requests requests, ConstBlock coefs) const;
  // The same from the Gram matrix, and A'y alone.
  Array slopes_by_moments(Requests requests, ConstBlock coefs) const;
  Array moments_of(Requests requests) const;
  // Takes alpha D b from the slopes of the loss.
  void subtract_penalty(Requests requests, ConstBlock coefs, Block slopes) const;
};

// Calls visit(first, count) for each run of requests that share an alpha.
void for_each_alpha(Requests requests, const std::function<void(Index, Index)>& visit);

class LeaveOneOut;

// A direct method, prepared for a falling list of alphas. Requests come in that order.
class Method {
 public:
  virtual ~Method() = default;
  virtual void solve(Requests requests, Block coefs) = 0;
  // Only for a method that was asked to decompose.
  virtual void leave_one_out(LeaveOneOut& tally) = 0;
};

// Methods on the p x p and the n x n side. They factor once an alpha, or `decompose` once for all.
std::unique_ptr<Method> primal_method(const Problem& problem, std::span<const double> alphas,
                                      bool decompose);
std::unique_ptr<Method> dual_method(const Problem& problem, std::span<const double> alphas,
                                    bool decompose);

}  // namespace regfast::ridge
