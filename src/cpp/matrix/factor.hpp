// The 0/1 columns of a categorical variable, stored as one code a row.
//
// Work along the rows reads the codes. Work on one level needs its rows, which are listed when they
// are first asked for.
#pragma once

#include <variant>

#include "matrix/matrix.hpp"

namespace regfast {

class Factor final : public Matrix {
 public:
  // A view of the caller's codes, each from 0 to levels - 1.
  template <class Code>
  Factor(std::span<const Code> codes, Index levels)
      : Matrix(std::ssize(codes), levels, {std::ssize(codes), 0, false}), codes_(codes.data()) {}

  // out[places[r]] = first + the code of row chosen[r]
  void write_codes(IndexSpan chosen, Index first, const std::int64_t* places,
                   std::int32_t* out) const;

  Index column_entries(Index j) const override { return std::ssize(rows_of(j)); }
  double at(Index i, Index j) const override;
  void list(Index j, double origin, std::vector<Entry>& out) const override;
  double dot(Index j, double origin, const double* v) const override;
  PowerSums power_sums(Index j, double origin, const double* v) const override;
  void add_column(Index j, double origin, double scale, const double* weights,
                  double* v) const override;
  void pack(IndexSpan chosen, const double* scales, Index first, const double* origin,
            Block out) const override;
  void add_all(const double* origin, const double* coefs, double* v) const override;
  void project(IndexSpan chosen, IndexSpan columns, const double* origin, ConstBlock b,
               Block out) const override;

 private:
  struct Levels {
    Indices starts;
    Buffer<std::int32_t> rows;
  };

  std::span<const std::int32_t> rows_of(Index j) const;
  // Calls visit(i, x_ij - origin) wherever that may be non-zero.
  template <class Visit>
  void for_entries(Index j, double origin, Visit visit) const;
  // Calls visit(codes), with a pointer of their type.
  template <class Visit>
  auto with_codes(Visit visit) const {
    return std::visit(visit, codes_);
  }

  std::variant<const std::uint8_t*, const std::int32_t*> codes_;
  Lazy<Levels> levels_;
};

}  // namespace regfast
