// Ridge on the n x n side: b = D^-1 A'c, where (K + alpha I) c = y and K = A D^-1 A'.
//
// A column with no penalty, or in such large units that it would swamp K, is "heavy" and kept out.
// With K = U diag(l) U' for the rest and F = diag(1 / (l + alpha)), the heavy coefficients solve a
// small ridge problem of their own, on F^(1/2) U'A, and c is what they leave.
#include <algorithm>
#include <cmath>

#include "core/cost.hpp"
#include "core/run.hpp"
#include "linalg/kernels.hpp"
#include "linalg/lapack.hpp"
#include "linalg/normal_factor.hpp"
#include "linalg/products.hpp"
#include "quadratic/row_gram.hpp"
#include "ridge/basis.hpp"
#include "ridge/leave_one_out.hpp"
#include "ridge/problem.hpp"

namespace regfast::ridge {
namespace {

using lapack::plain;
using lapack::transposed;

// The relative error up to which K is trusted. Beyond it, its eigenvalues come from a QR factor.
constexpr double kTrusted = 1e-9;
// A heavy column outweighs by this much all that lies beyond the n largest.
constexpr double kHeavy = 1e4;
// Eigenvalues below this share of the largest are the square of rounding.
constexpr double kNull = square(500 * kEpsilon);
// Where K is singular, alpha = 0 is approached by this share of its least eigenvalue.
constexpr double kLimit = 1e-11;

class Dual final : public Method {
 public:
  Dual(const Problem& problem, std::span<const double> alphas, bool decompose)
      : problem_(problem),
        a_(problem.data.centred()),
        alphas_(alphas),
        rows_(problem.data.sample().rows()),
        roots_(rows_.size()),
        y_(size(), problem.targets()),
        gram_(a_, rows_) {
    for (Index i = 0; i < size(); ++i) roots_[i] = std::sqrt(a_.weights.values[rows_[i]]);
    for (Index t = 0; t < y_.cols; ++t)
      std::ranges::copy(problem.data.centred_target(t, rows_), y_.column(t));
    scale_rows(y_, roots_.data());
    set_heavy_aside();
    gram_.reweight(inverse_penalties_);
    if (decompose || !heavy_.empty()) find_spectrum();
  }

  void solve(Requests requests, Block coefs) override {
    const Array duals(size(), coefs.cols);
    const Array heavy(std::ssize(heavy_), coefs.cols);
    for_each_alpha(requests, [&](Index first, Index count) {
      const Requests run = requests.subspan(first, count);
      if (!has_spectrum_ && solve_by_factor(run, duals.columns(first, count))) return;
      if (!has_spectrum_) find_spectrum();
      const Solved solved = solve_in_spectrum(run);
      const Array kept = copy_of(solved.duals.part(nulls_, 0, rank() - nulls_, count));
      lapack::multiply(plain(vectors_.columns(nulls_, kept.rows)), plain(kept),
                       duals.columns(first, count));
      copy(solved.heavy_coefs, heavy.columns(first, count));
    });
    const Array weighted(a_.rows(), coefs.cols, 0.0);
    for (Index c = 0; c < coefs.cols; ++c) {
      for (Index i = 0; i < size(); ++i) weighted(rows_[i], c) = roots_[i] * duals(i, c);
    }
    a_.correlate(weighted, coefs);
    scale_rows(coefs, inverse_penalties_.data());
    for (Index c = 0; c < coefs.cols; ++c) {
      for (Index h = 0; h < heavy.rows; ++h) coefs(heavy_[h], c) = heavy(h, c);
    }
  }

  // The residual is alpha c, and 1 - h is alpha times the diagonal of the map from y to c.
  void leave_one_out(LeaveOneOut& tally) override {
    const Index m = std::ssize(alphas_);
    const Array filters(m, rank());
    const Array absorbed(m, size(), 0.0);
    const Array duals(m * y_.cols, rank());
    Vector units(m);
    std::vector<Request> requests(y_.cols);
    for (Index k = 0; k < m; ++k) {
      checkpoint();
      for (Index t = 0; t < y_.cols; ++t) requests[t] = {alphas_[k], t};
      const Solved solved = solve_in_spectrum(requests);
      // The unit keeps the filters near one, whatever the scale of alpha.
      const double scale = std::max(alphas_[k], least_alpha_) + (rank() > 0 ? values_[0] : 0);
      units[k] = std::max(alphas_[k], least_alpha_) / scale;
      for (Index r = 0; r < rank(); ++r) {
        filters(k, r) = scale * square(solved.roots[r]);
        for (Index t = 0; t < y_.cols; ++t) duals(t * m + k, r) = scale * solved.duals(r, t);
      }
      const Array fitted = lapack::product(transposed(solved.heavy_span), transposed(vectors()));
      for (Index i = 0; i < size(); ++i)
        absorbed(k, i) = scale * dot(fitted.column(i), fitted.column(i), fitted.rows);
    }

    const Array squares = copy_of(vectors());
    for (Index r = 0; r < rank(); ++r)
      std::transform(squares.column(r), squares.column(r) + size(), squares.column(r), square);
    const Array complements = lapack::product(plain(filters), transposed(squares));
    for (Index i = 0; i < size(); ++i) {
      for (Index k = 0; k < m; ++k) {
        const double complement = complements(k, i) - absorbed(k, i);
        const bool is_lost = complement <= kLeastComplement * complements(k, i) ||
                             1 - square(roots_[i]) < kLeastComplement;
        complements(k, i) = is_lost ? 0 : complement;
      }
    }
    const LeaveOneOut::Panel panel{0, rows_, 0, complements, units.data()};
    tally.record_leverages(panel);
    for (Index t = 0; t < y_.cols; ++t) {
      const Array residuals =
          lapack::product(plain(duals.part(t * m, 0, m, rank())), transposed(vectors()));
      for (Index i = 0; i < size(); ++i) {
        for (Index k = 0; k < m; ++k) residuals(k, i) /= roots_[i];
      }
      tally.record_residuals(panel, t, residuals);
    }
  }

 private:
  struct Solved {
    Vector roots;  // F^(1/2)
    Array duals;   // U'c
    Array heavy_coefs;
    Array heavy_span;  // Q, such that U'c = (F - Q Q') U'y
  };

  Index size() const { return std::ssize(rows_); }
  Index rank() const { return std::ssize(values_); }
  ConstBlock vectors() const { return vectors_.columns(0, rank()); }

  void set_heavy_aside() {
    const auto weight = [&](Index j) { return problem_.data.curvature(j) / problem_.penalties[j]; };
    Vector weights;
    weights.reserve(problem_.cols());
    for (Index j = 0; j < problem_.cols(); ++j) {
      if (problem_.penalties[j] > 0 && weight(j) > 0) weights.push_back(weight(j));
    }
    double base = alphas_.back();
    if (!weights.empty() &&
        std::ranges::max(weights) > kHeavy * (base + std::ranges::min(weights))) {
      const auto rest = weights.begin() + std::min(size(), std::ssize(weights)) - 1;
      std::ranges::nth_element(weights, rest, std::greater());
      base = std::accumulate(rest, weights.end(), base);
    } else {
      base = kInfinity;
    }
    inverse_penalties_.assign(problem_.cols(), 0.0);
    for (Index j = 0; j < problem_.cols(); ++j) {
      if (problem_.data.curvature(j) == 0) continue;
      if (problem_.penalties[j] == 0 || weight(j) > kHeavy * base) {
        heavy_.push_back(j);
      } else {
        inverse_penalties_[j] = 1 / problem_.penalties[j];
        trace_ += weight(j);
      }
    }
  }

  // Centring gives K the null vector W^(1/2) 1. Nothing depends on its eigenvalue, so it is lifted.
  Array lifted(double lift) const {
    Array k = copy_of(gram_.lower());
    for (Index j = 0; a_.is_centred && j < size(); ++j) {
      for (Index i = j; i < size(); ++i) k(i, j) += lift * roots_[i] * roots_[j];
    }
    return k;
  }

  bool solve_by_factor(Requests requests, Block duals) const {
    const NormalFactor factor(lifted(trace_ / real(size())), Vector(size(), requests[0].alpha));
    if (factor.error() > kTrusted) return false;
    for (Index c = 0; c < duals.cols; ++c)
      copy(y_.columns(requests[c].target, 1), duals.columns(c, 1));
    factor.solve(duals);
    return true;
  }

  void find_spectrum() {
    const double lift = trace_ > 0 ? 2 * trace_ : 1;  // It tops every other eigenvalue.
    vectors_ = lifted(lift);
    values_ = lapack::eigendecompose(vectors_);
    if (kEpsilon * values_.back() > kTrusted * (values_[0] + alphas_.back())) {
      vectors_ = gram_.triangle();
      Array row(1, size());
      for (Index i = 0; i < size(); ++i)
        row(0, i) = a_.is_centred ? std::sqrt(lift) * roots_[i] : 0;
      lapack::fold_rows(vectors_, Array(size(), 0), row, Array(1, 0));
      values_ = lapack::eigendecompose_square_of(vectors_);
    }
    checkpoint();
    const double threshold = kNull * values_.back();
    if (a_.is_centred) values_.pop_back();
    for (; nulls_ < rank() && values_[nulls_] <= threshold; ++nulls_) values_[nulls_] = 0;
    if (nulls_ > 0) least_alpha_ = nulls_ < rank() ? kLimit * values_[nulls_] : 1;

    rotated_y_ = lapack::product(transposed(vectors()), plain(y_));
    const Array columns(size(), std::ssize(heavy_));
    a_.pack(rows_, heavy_, columns);
    rotated_heavy_ = lapack::product(transposed(vectors()), plain(columns));
    has_spectrum_ = true;
  }

  Solved solve_in_spectrum(Requests requests) const {
    const Index count = std::ssize(requests);
    Solved s{Vector(rank()), Array(rank(), count), {}, {}};
    const double alpha = std::max(requests[0].alpha, least_alpha_);
    for (Index r = 0; r < rank(); ++r) s.roots[r] = 1 / std::sqrt(values_[r] + alpha);
    for (Index c = 0; c < count; ++c)
      copy(rotated_y_.columns(requests[c].target, 1), s.duals.columns(c, 1));
    scale_rows(s.duals, s.roots.data());

    const Array columns = copy_of(rotated_heavy_);
    scale_rows(columns, s.roots.data());
    Vector penalties;
    for (const Index j : heavy_) penalties.push_back(problem_.penalties[j]);
    const Basis basis = orthogonal_basis(copy_of(columns), copy_of(s.duals), penalties, 1);
    s.heavy_coefs = lapack::product(plain(basis.vectors), plain(basis.targets));
    s.heavy_span = lapack::product(plain(columns), plain(basis.vectors));
    lapack::multiply(plain(s.heavy_span), plain(basis.targets), s.duals, 1, -1);
    scale_rows(s.duals, s.roots.data());
    scale_rows(s.heavy_span, s.roots.data());
    return s;
  }

  const Problem& problem_;
  const CentredMatrix& a_;
  std::span<const double> alphas_;
  Indices rows_;  // of positive weight
  Vector roots_;  // of their weights
  Array y_;
  Indices heavy_;
  Vector inverse_penalties_;  // zero for heavy and constant columns
  double trace_ = 0;
  RowGram gram_;

  bool has_spectrum_ = false;
  Array vectors_;
  Vector values_;  // rising, without the lifted one
  Index nulls_ = 0;
  double least_alpha_ = 0;
  Array rotated_y_;
  Array rotated_heavy_;
};

}  // namespace

std::unique_ptr<Method> dual_method(const Problem& problem, std::span<const double> alphas,
                                    bool decompose) {
  return std::make_unique<Dual>(problem, alphas, decompose);
}

}  // namespace regfast::ridge
