// The Hessian W of a loss in its linear predictors, frozen at one point.
//
// It is a diagonal, or a diagonal less a matrix of low rank, and is known by its products. A vector
// for it is a block with a row for each row of the data and a column for each predictor.
#pragma once

#include <memory>

#include "matrix/matrix.hpp"

namespace regfast {

// The column x_j - origin, as a change in one linear predictor.
struct PredictorColumn {
  const Matrix& x;
  Index j;
  double origin;
  Index predictor;

  void add_to(double scale, Block v) const {
    x.add_column(j, origin, scale, nullptr, v.column(predictor));
  }
};

class RowCurvature;

class Curvature {
 public:
  virtual ~Curvature() = default;

  // v = W v
  virtual void apply(Block v) const = 0;
  // v += scale W z
  virtual void add_product(double scale, PredictorColumn z, Block v) const;
  // The diagonal of W. If W couples rows, this only preconditions, and the diagonal part will do.
  virtual ConstBlock diagonal() const = 0;
  // This, for a row-wise loss.
  virtual const RowCurvature* by_row() const { return nullptr; }
};

// A W with one block for each row.
class RowCurvature : public Curvature {
 public:
  const RowCurvature* by_row() const final { return this; }

  void apply(Block v) const final;
  // The same for consecutive rows.
  virtual void apply_to_rows(Index top, Block v) const = 0;

  // |W_kl| in each row's block. The entries off the diagonal are minus these.
  virtual Weights entries(Index k, Index l) const = 0;
  // The change in the quadratic model of the loss as its slopes go from `start` to `u`:
  // (u'W^+ u - start'W^+ start) / 2.
  double loss_change(ConstBlock start, ConstBlock u) const;

  // c. Its inverse acts on the range of W as the pseudo-inverse W^+ does.
  virtual ConstBlock diagonal_part() const = 0;
  // With several predictors a block is diag(c) - c c' / sum(c). This is 1 / (sum(c) - c_k).
  virtual ConstBlock inverse_others() const { return {}; }
};

std::unique_ptr<Curvature> diagonal_curvature(ConstBlock diagonal);
// diag(c) - c c' / sum(c) for each row c.
std::unique_ptr<Curvature> softmax_curvature(Array c);

}  // namespace regfast
