// X'f(X B) for any function f of the rows, in one read of X.
//
// While a panel of rows is in the cache it is multiplied by B, and then by what f makes of that.
// Threads take runs of panels, each run with its own partial sums.
#pragma once

#include <functional>

#include "core/run.hpp"

namespace regfast {

class Matrix;

class RowPass {
 public:
  virtual ~RowPass() = default;

  const Indices& rows() const { return rows_; }
  const Vector& origin() const { return origin_; }
  Index panel_rows() const { return panel_rows_; }
  Index panels() const { return ceil_div(std::ssize(rows_), panel_rows_); }
  IndexSpan panel(Index k) const {
    const IndexSpan rest = IndexSpan(rows_).subspan(k * panel_rows_);
    return rest.first(std::min(panel_rows_, std::ssize(rest)));
  }

  // Rounds b to the values that `run` will multiply by.
  virtual void round(Block /*b*/) const {}

  // For each panel, f(panel, add_product, v) must write v. add_product(out) adds the panel's rows
  // of X B to part of an Array, and may write to its padding.
  using AddProduct = std::function<void(Block)>;
  using RowFunction = std::function<void(Index, const AddProduct&, Block)>;
  virtual void run(ConstBlock b, const RowFunction& f, Block out) const = 0;

 protected:
  // For these rising rows of x - origin.
  RowPass(const Matrix& x, Indices rows, Vector origin, Index panel_rows)
      : x_(x), rows_(std::move(rows)), origin_(std::move(origin)), panel_rows_(panel_rows) {}

  const Matrix& x() const { return x_; }
  Index count_runs(Index vectors) const;
  double cost_of(Index vectors) const;

  // begin(run) returns the function that takes each panel of that run.
  template <class Begin>
  void for_runs(Index vectors, Begin begin) const {
    const Index runs = count_runs(vectors);
    parallel_for(runs, cost_of(vectors), [&](Index run) {
      auto visit = begin(run);
      for (Index k = run * panels() / runs; k < (run + 1) * panels() / runs; ++k) {
        checkpoint();
        visit(k);
      }
    });
  }

 private:
  const Matrix& x_;
  Indices rows_;
  Vector origin_;
  Index panel_rows_;
};

// Some columns of one panel after another, packed, with their share of both products.
class PackedColumns {
 public:
  // `b` has a row for each of the rising `columns`.
  PackedColumns(const Matrix& x, const RowPass& pass, IndexSpan columns, ConstBlock b);

  void load(Index panel);
  void add_product(Block out) const;
  // sums += X'V, for V in an Array.
  void add_correlations(Block v, Block sums) const;

 private:
  const Matrix& x_;
  const RowPass& pass_;
  IndexSpan columns_;
  ConstBlock b_;
  Vector ones_;
  Array values_;
};

}  // namespace regfast
