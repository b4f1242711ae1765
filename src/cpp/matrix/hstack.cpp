#include "matrix/hstack.hpp"

#include <algorithm>

#include "core/run.hpp"
#include "linalg/products.hpp"
#include "matrix/factor.hpp"
#include "matrix/sparse_rows.hpp"

namespace regfast {
namespace {

// A stack is dense if one entry in this many is stored. Its Gram matrix then costs the same in
// either form.
constexpr Index kSparsestDense = 4;

struct Piece {
  std::unique_ptr<Matrix> x;
  Index first = 0;
  const Factor* factor = nullptr;  // x, if it is one
  Lazy<Matrix> transposed;         // of any other sparse part

  const Matrix& by_rows() const {
    return transposed.get([&] { return x->transposed(); });
  }
};

// Lists the entries of the parts that are not dense, for a RowReader.
class SparseRows {
 public:
  explicit SparseRows(std::span<const Piece> pieces) {
    for (const Piece& piece : pieces) {
      if (!piece.x->is_dense()) pieces_.push_back(&piece);
    }
  }

  SparseStrip<double> operator()(IndexSpan rows) {
    make_room(rows);
    Index factors = 0;  // so far, whose entries `ends_` does not count yet
    for (const Piece* piece : pieces_) {
      if (piece->factor != nullptr) {
        piece->factor->write_codes(rows, piece->first, ends_.data(), indices_.data() + factors++);
        continue;
      }
      for (Index r = 0; r < std::ssize(rows); ++r) {
        piece->by_rows().list(rows[r], 0, row_);
        for (const auto [j, value] : row_) {
          indices_[factors + ends_[r]] = static_cast<std::int32_t>(piece->first + j);
          values_[factors + ends_[r]++] = value;
        }
      }
    }
    for (std::int64_t& end : ends_) end += factors;
    return {values_.data(), indices_.data(), begins_.data(), ends_.data(), 0};
  }

 private:
  // Leaves every row empty, and every value one.
  void make_room(IndexSpan rows) {
    const Index factors = std::ranges::count_if(pieces_, &Piece::factor);
    ends_.assign(rows.size(), factors);
    for (const Piece* piece : pieces_) {
      for (Index r = 0; piece->factor == nullptr && r < std::ssize(rows); ++r)
        ends_[r] += piece->by_rows().column_entries(rows[r]);
    }
    begins_.resize(rows.size());
    std::exclusive_scan(ends_.begin(), ends_.end(), begins_.begin(), std::int64_t{0});
    indices_.resize(begins_.back() + ends_.back());
    if (factors < std::ssize(pieces_)) values_.clear();
    values_.resize(indices_.size(), 1.0);
    ends_ = begins_;
  }

  std::vector<const Piece*> pieces_;
  std::vector<std::int64_t> begins_;
  std::vector<std::int64_t> ends_;
  std::vector<std::int32_t> indices_;
  std::vector<double> values_;
  std::vector<Entry> row_;
};

class Hstack final : public Matrix {
 public:
  Hstack(std::vector<std::unique_ptr<Matrix>> parts, Index cols, Storage storage)
      : Matrix(parts[0]->rows(), cols, storage), pieces_(parts.size()) {
    for (Index k = 0; k < std::ssize(parts); ++k) {
      Piece& piece = pieces_[k];
      piece.x = std::move(parts[k]);
      piece.first = std::ssize(owners_);
      piece.factor = dynamic_cast<const Factor*>(piece.x.get());
      owners_.resize(piece.first + piece.x->cols(), &piece);
      for (Index j = piece.first; piece.x->is_dense() && j < std::ssize(owners_); ++j)
        dense_.push_back(j);
    }
  }

  Index column_entries(Index j) const override {
    return is_dense() ? rows() : owner(j).column_entries(place(j));
  }
  double at(Index i, Index j) const override { return owner(j).at(i, place(j)); }
  void list(Index j, double origin, std::vector<Entry>& out) const override {
    owner(j).list(place(j), origin, out);
  }
  double dot(Index j, double origin, const double* v) const override {
    return owner(j).dot(place(j), origin, v);
  }
  PowerSums power_sums(Index j, double origin, const double* v) const override {
    return owner(j).power_sums(place(j), origin, v);
  }
  void add_column(Index j, double origin, double scale, const double* weights,
                  double* v) const override {
    owner(j).add_column(place(j), origin, scale, weights, v);
  }

  void pack(IndexSpan chosen, const double* scales, Index first, const double* origin,
            Block out) const override {
    for (Index j = first, end = first + out.cols; j < end;) {
      const Index count = std::min(owner(j).cols() - place(j), end - j);
      owner(j).pack(chosen, scales, place(j), origin + owners_[j]->first,
                    out.columns(j - first, count));
      j += count;
    }
  }

  Summary summarise(const Weights& weights) const override {
    Summary all{Vector(cols()), Vector(cols()), Vector(cols())};
    for_pieces([&](const Matrix& x, Index first) {
      const Summary own = x.summarise(weights);
      for (const auto field : {&Summary::origin, &Summary::shift, &Summary::variance})
        std::ranges::copy(own.*field, (all.*field).begin() + first);
    });
    return all;
  }

  void all_dots(const double* origin, const double* v, double* out) const override {
    for_pieces([&](const Matrix& x, Index first) { x.all_dots(origin + first, v, out + first); });
  }

  // The widest part estimates, if it can, and the others are exact.
  std::optional<Uncertainty> estimate_dots(const double* origin, const double* v,
                                           double* out) const override {
    const Piece& widest =
        *std::ranges::max_element(pieces_, {}, [](const Piece& piece) { return piece.x->cols(); });
    const auto bound = widest.x->estimate_dots(origin + widest.first, v, out + widest.first);
    if (!bound) return std::nullopt;
    for_pieces([&](const Matrix& x, Index first) {
      if (first != widest.first) x.all_dots(origin + first, v, out + first);
    });
    const Vector& radius = radius_.get([&] {
      auto all = std::make_unique<Vector>(whole_lines(cols()), 0.0);
      std::copy_n(bound->radius, widest.x->cols(), all->begin() + widest.first);
      return all;
    });
    return Uncertainty{radius.data(), bound->scale};
  }

  void add_all(const double* origin, const double* coefs, double* v) const override {
    for (const Piece& piece : pieces_)
      piece.x->add_all(origin + piece.first, coefs + piece.first, v);
  }

  void add_product(const double* origin, ConstBlock b, Block out) const override {
    for (const Piece& piece : pieces_)
      piece.x->add_product(origin + piece.first, b.part(piece.first, 0, piece.x->cols(), b.cols),
                           out);
  }

  void correlate(const double* origin, ConstBlock v, Block out) const override {
    for_pieces([&](const Matrix& x, Index first) {
      x.correlate(origin + first, v, out.part(first, 0, x.cols(), out.cols));
    });
  }

  void project(IndexSpan chosen, IndexSpan columns, const double* origin, ConstBlock b,
               Block out) const override {
    if (is_dense()) {
      Matrix::project(chosen, columns, origin, b, out);
      return;
    }
    fill(out, 0);
    const Array term(out.rows, out.cols);
    for (Index first = 0, end = 0; first < b.rows; first = end) {
      const Piece* piece = owners_[columns[first]];
      Indices own;
      while (end < b.rows && owners_[columns[end]] == piece) own.push_back(place(columns[end++]));
      piece->x->project(chosen, own, origin + piece->first, b.part(first, 0, end - first, b.cols),
                        term);
      add_scaled(1, term, out);
    }
  }

  std::unique_ptr<RowPass> row_pass(Indices chosen, Vector origin) const override {
    if (is_dense()) return Matrix::row_pass(std::move(chosen), std::move(origin));
    return sparse_pass<double>(*this, SparseRows(pieces_), dense_, std::move(chosen),
                               std::move(origin));
  }

  // Between factors, the outer products add up to weighted contingency tables.
  void cross(IndexSpan columns, const double* origin, const Weights& weights, CrossMemo& memo,
             Block out) const override {
    if (out.cols < cols() || !crosses_by_rows() || !std::ranges::is_sorted(columns)) {
      Matrix::cross(columns, origin, weights, memo, out);
      return;
    }
    outer_products<double>(SparseRows(pieces_), rows(), sparse_entries(), weights.values.data(),
                           out);
    const Indices packed = packed_columns(dense_, {origin, origin + cols()});
    if (packed.empty()) return;
    const Array products(cols(), std::ssize(packed), 0.0);
    const auto pass = row_pass(weights.positive_rows(), {origin, origin + cols()});
    const auto weigh = [&](Index k, const RowPass::AddProduct& /*add_product*/, Block v) {
      Vector scales(v.rows);
      std::ranges::transform(pass->panel(k), scales.begin(),
                             [&](Index i) { return weights.values[i]; });
      pack_columns(pass->panel(k), scales.data(), packed, origin, v);
    };
    if (pass->panels() > 0) pass->run(products, weigh, products);
    for (Index c = 0; c < products.cols; ++c) {
      for (const Index i : columns)
        out(std::min(i, packed[c]), std::max(i, packed[c])) = products(i, c);
    }
  }

  double gram_cost() const override {
    if (!crosses_by_rows()) return Matrix::gram_cost();
    return pass_cost() + square(real(sparse_entries())) / real(rows()) / 2 * cost::kSparse +
           real(std::ssize(dense_)) * real(entries()) * cost::kCached;
  }

 private:
  const Matrix& owner(Index j) const { return *owners_[j]->x; }
  Index place(Index j) const { return j - owners_[j]->first; }
  Index sparse_entries() const { return entries() - rows() * std::ssize(dense_); }
  bool crosses_by_rows() const { return !is_dense() && sums_gram_by_rows(*this); }

  // Calls task(part, its first column) for each part, on threads.
  void for_pieces(const std::function<void(const Matrix&, Index)>& task) const {
    parallel_for(std::ssize(pieces_), pass_cost(),
                 [&](Index k) { task(*pieces_[k].x, pieces_[k].first); });
  }

  std::vector<Piece> pieces_;
  std::vector<const Piece*> owners_;  // of each column
  Indices dense_;                     // the columns of the dense parts
  Lazy<Vector> radius_;
};

}  // namespace

std::unique_ptr<Matrix> hstack(std::vector<std::unique_ptr<Matrix>> parts) {
  Index cols = 0;
  Index entries = 0;
  double precision = 0;  // of the finest floats, as if the parts were one array
  for (const auto& part : parts) {
    cols += part->cols();
    entries += part->entries();
    if (const double own = part->precision(); own > 0 && (precision == 0 || own < precision))
      precision = own;
  }
  const Index all = parts[0]->rows() * cols;
  const bool is_dense = kSparsestDense * entries >= all;
  return std::make_unique<Hstack>(std::move(parts), cols,
                                  Matrix::Storage{is_dense ? all : entries, precision, is_dense});
}

}  // namespace regfast
