// The loss of a generalised linear model, as a function of the linear predictors of all its rows.
//
// A family is one file in this folder that defines a Loss, usually a RowLoss, and a Family that
// gives it a name.
//
// A loss that is not row-wise is always given every row, in the data's order, with zero weights on
// those outside a fold. It can therefore sort them once.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "loss/curvature.hpp"

namespace regfast {

// What is known of some rows: one or more columns of responses, and weights.
struct Responses {
  ConstBlock y;
  const double* weights;

  Index size() const { return y.rows; }
  Responses part(Index top, Index height) const {
    return {y.part(top, 0, height, y.cols), weights + top};
  }
};

// Minus the derivative of the weighted loss in each linear predictor, and the diagonal part of its
// second derivative. Each has a column a predictor.
struct Derivatives {
  Block slopes;
  Block curvatures;
};

class Loss {
 public:
  virtual ~Loss() = default;

  // Linear predictors to a row.
  virtual Index predictors() const { return 1; }
  // Whether adding the same to all of a row's predictors changes nothing.
  virtual bool has_gauge() const { return false; }
  // The change in a predictor over which the curvature may change by a factor of e.
  virtual double unit() const { return 1; }
  // The size of predictor that stands for infinity, as for a class without weight.
  double certainty() const { return 40 * unit(); }
  // Whether the loss is a sum over the rows, so that its Hessian couples none of them.
  virtual bool is_row_wise() const { return false; }

  // Whether the responses have a second column, which `with_logs` adds once for all evaluations.
  virtual bool needs_logs() const { return false; }

  // Returns the weighted loss, less that of a perfect fit: half the deviance.
  virtual double evaluate(Responses rows, ConstBlock eta, Derivatives out) const = 0;
  // The Hessian at these predictors. It must keep this diagonal part, which may have been raised.
  virtual std::unique_ptr<Curvature> curvature(Responses rows, ConstBlock eta,
                                               Array diagonal_part) const = 0;

  // The best constant predictors, for weights that sum to one. They may be infinite.
  virtual Vector constant_fit(Responses rows) const = 0;
  // What to take off such a constant to allow for these offsets. By default, their median.
  virtual double typical_offset(Responses rows, const double* offsets) const;
  // The way in which a predictor can move for ever with a row's loss still falling: 1, -1 or none.
  virtual double recession(Responses /*rows*/, Index /*row*/, Index /*predictor*/) const {
    return 0;
  }
};

// A sum of one loss for each row, which is evaluated on threads in panels that fit the cache.
class RowLoss : public Loss {
 public:
  bool is_row_wise() const final { return true; }
  double evaluate(Responses rows, ConstBlock eta, Derivatives out) const final;
  std::unique_ptr<Curvature> curvature(Responses rows, ConstBlock eta,
                                       Array diagonal_part) const override;

  virtual double evaluate_panel(Responses rows, ConstBlock eta, Derivatives out) const = 0;
};

// A column of responses, and beside it their logarithms. That of zero is finite.
Array with_logs(ConstBlock y);

struct LossSpec {
  std::string name;
  Index classes = 0;
  std::map<std::string, double> parameters = {};
};

// Throws std::invalid_argument if no Family has the name.
std::unique_ptr<Loss> make_loss(const LossSpec& spec);

// Makes a loss known to `make_loss`. Define one at namespace scope.
class Family {
 public:
  using Maker = std::unique_ptr<Loss> (*)(const LossSpec&);
  Family(std::string_view name, Maker make) noexcept;

  // For a loss that is constructed from its LossSpec, or from nothing.
  template <class Derived>
  static std::unique_ptr<Loss> of(const LossSpec& spec) {
    if constexpr (std::is_constructible_v<Derived, LossSpec>) {
      return std::make_unique<Derived>(spec);
    } else {
      return std::make_unique<Derived>();
    }
  }

 private:
  friend std::unique_ptr<Loss> make_loss(const LossSpec& spec);

  static constinit inline const Family* first_ = nullptr;
  std::string_view name_;
  Maker make_;
  const Family* next_;
};

}  // namespace regfast
