// The design matrix. This folder alone knows how it is stored, and in what type.
//
// Operations read column j as x_j - origin[j]. With an origin near the mean, that subtraction is
// exact or harmless, so a huge offset costs no digits and the data need no centred copy. A matrix
// never writes to the caller's data, and may be shared between threads.
//
// A storage implements the six operations on columns that come first. The rest are written in terms
// of those, and are overridden only for speed.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/cost.hpp"
#include "linalg/kernels.hpp"
#include "matrix/compressed.hpp"
#include "matrix/cross_memo.hpp"
#include "matrix/row_pass.hpp"
#include "matrix/summary.hpp"

namespace regfast {

// Each product with a vector lies within scale * radius[j] of its estimate.
struct Uncertainty {
  const double* radius;  // padded to whole lines
  double scale;
};

// sum_i v_i x_i, and sum_i v_i x_i^2.
struct PowerSums {
  double linear;
  double squares;
};

class Matrix {
 public:
  struct Storage {
    Index entries;     // that are stored, zero or not
    double precision;  // the relative rounding of the stored values
    bool is_dense;     // whether it is read faster in packed panels than entry by entry
  };

  Matrix(Index rows, Index cols, Storage storage) : rows_(rows), cols_(cols), storage_(storage) {}
  virtual ~Matrix() = default;

  // What a storage must provide.

  // The entries that are stored for column j.
  virtual Index column_entries(Index j) const = 0;
  // Lists x_ij - origin wherever that may be non-zero, by rising row.
  virtual void list(Index j, double origin, std::vector<Entry>& out) const = 0;
  // x_j'v
  virtual double dot(Index j, double origin, const double* v) const = 0;
  virtual PowerSums power_sums(Index j, double origin, const double* v) const = 0;
  // v += scale diag(weights) x_j, where null weights are ones.
  virtual void add_column(Index j, double origin, double scale, const double* weights,
                          double* v) const = 0;
  // out(i, c) = scales[i] x(rows[i], first + c), for rising `rows`. Pads with zeros to whole lines.
  virtual void pack(IndexSpan rows, const double* scales, Index first, const double* origin,
                    Block out) const = 0;

  // Shape and costs.

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  Index entries() const { return storage_.entries; }
  double precision() const { return storage_.precision; }
  bool is_dense() const { return storage_.is_dense; }
  // If not, work on chosen columns copies them.
  virtual bool has_contiguous_columns() const { return true; }

  // The cost of reading one column, some, and all, and of `cross` on all with all.
  double column_cost(Index j) const {
    return cost::kColumn + real(column_entries(j)) * (is_dense() ? cost::kCached : cost::kSparse);
  }
  virtual double columns_cost(IndexSpan columns) const;
  double pass_cost() const;
  virtual double gram_cost() const;
  // What one more vector adds to a RowPass, with a GLM's loss between its products.
  double vector_cost() const;
  // The cost of adding some columns to the list of `cross`, from that of reading the old and the
  // new.
  double cross_cost(double old_reading, double new_reading, Index total, Index added) const;

  // Entries and columns.

  virtual double at(Index i, Index j) const;
  // A hint that a column is about to be read.
  virtual void expect(Index /*j*/) const {}
  // `pack` for chosen columns.
  void pack_columns(IndexSpan rows, const double* scales, IndexSpan columns, const double* origin,
                    Block out) const;
  // Row r of `out` is scales[j] x(rows[r], j), for rising `rows`.
  virtual void pack_singles(IndexSpan rows, const double* origin, const double* scales,
                            SinglePanel out) const;
  // A sparse copy or, of dense data, a view which this must outlive.
  virtual std::unique_ptr<Matrix> transposed() const;

  // `weights` sum to one. A column that is constant where they are positive gets variance zero.
  virtual Summary summarise(const Weights& weights) const;
  // Whether a column is zero wherever the weights are positive.
  bool is_zero(Index j, const Weights& weights) const;
  // Throws std::invalid_argument if a column holds a NaN or infinity, or is too large to square.
  void require_in_range(const Summary& summary, const std::string& name) const;

  // Products with one vector.

  // x_j'v for some columns, and for all.
  virtual void dots(IndexSpan columns, const double* origin, const double* v, double* out) const;
  virtual void all_dots(const double* origin, const double* v, double* out) const;
  // `power_sums` for some columns.
  virtual void all_power_sums(IndexSpan columns, const double* origin, const double* v,
                              PowerSums* out) const;
  // Estimates every x_j'v for a fraction of their cost, if this matrix can. The first call
  // prepares what it needs, at the cost of a few passes.
  virtual std::optional<Uncertainty> estimate_dots(const double* /*origin*/, const double* /*v*/,
                                                   double* /*out*/) const {
    return std::nullopt;
  }

  // v += scale W x_j
  void add_weighted(Index j, double origin, double scale, const Weights& weights, double* v) const {
    const double* w = weights.values.data();
    add_column(j, origin, weights.uniform ? scale * w[0] : scale, weights.uniform ? nullptr : w, v);
  }
  // v += X_columns coefs, and v += X coefs.
  virtual void add(IndexSpan columns, const double* origin, const double* coefs, double* v) const;
  virtual void add_all(const double* origin, const double* coefs, double* v) const;

  // Products with a block of vectors.

  // out += X B
  virtual void add_product(const double* origin, ConstBlock b, Block out) const;
  // out = X'V
  virtual void correlate(const double* origin, ConstBlock v, Block out) const;
  // out = (X_(rows, columns) B)', for a panel of rising `rows`.
  virtual void project(IndexSpan rows, IndexSpan columns, const double* origin, ConstBlock b,
                       Block out) const;
  // Both products in one read, for these rising rows of X - origin.
  virtual std::unique_ptr<RowPass> row_pass(Indices rows, Vector origin) const;
  // The upper triangle of X_columns' W X_columns, in its last out.cols columns. As long as the
  // list only grows, calls may share `memo`, and then pay for the new columns alone.
  virtual void cross(IndexSpan columns, const double* origin, const Weights& weights,
                     CrossMemo& memo, Block out) const;

 private:
  void cross_by_panels(IndexSpan columns, const double* origin, const Weights& weights,
                       Block out) const;
  // `pack` for columns in any order, and the rows top + counting[i], which are consecutive.
  virtual void pack_each(IndexSpan columns, const double* origin, Index top, IndexSpan counting,
                         const double* scales, Block out) const;

  Index rows_;
  Index cols_;
  Storage storage_;
};

// Views of the caller's storage, for T = float or double or, if dense, a byte with or without a
// sign. Strides count elements.
template <class T>
std::unique_ptr<Matrix> dense_matrix(const T* data, Index rows, Index cols, Index row_stride,
                                     Index col_stride);
// Compressed columns and, if they are at hand, the same by rows. Those are otherwise made if
// needed.
template <class T>
std::unique_ptr<Matrix> sparse_matrix(Compressed<T> x,
                                      std::optional<Compressed<T>> transposed = {});

inline std::unique_ptr<Matrix> dense_matrix(ConstBlock block) {
  return dense_matrix(block.data, block.rows, block.cols, 1, block.stride);
}

}  // namespace regfast
