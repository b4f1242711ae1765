#include "glm/preconditioner.hpp"

#include <algorithm>
#include <tuple>

#include "core/cost.hpp"
#include "core/run.hpp"
#include "core/trace.hpp"
#include "glm/gauge.hpp"
#include "linalg/kernels.hpp"

namespace regfast {
namespace {

Trace factored_columns("factored columns");

double iteration_cost(const Glm& glm) {
  return glm.x.pass_cost() + real(glm.rows()) * 8 * cost::kCached;
}

// Sparse products miss the cache far more than an iteration does, and copy X. Columns beyond the
// number of rows may be dependent, which takes two passes each to find out.
double block_cost(const Glm& glm, Index columns) {
  const double k = real(columns);
  return glm.x.gram_cost() * (glm.x.is_dense() ? 1 : 4) * k / real(glm.x.cols()) +
         k * k * k * cost::kBlocked + 2 * std::max(k - real(glm.rows()), 0.0) * glm.x.pass_cost();
}

Index most_columns(const Glm& glm) {
  const double entries = real(glm.x.entries());
  return static_cast<Index>(
      std::sqrt(std::max(tuning::kLeastBlockRoom, entries) / real(glm.predictors)));
}

}  // namespace

bool Preconditioner::is_current() const { return distance_ <= tuning::kCurrentDistance; }

void Preconditioner::count(const Glm& glm, Index iterations) {
  constexpr Index kStepOverhead =
      3;  // The slopes, the diagonal and the line search are passes too.
  spent_ += real(iterations + kStepOverhead) * iteration_cost(glm);
}

Index Preconditioner::iterations_to_grow(const Glm& glm) const {
  if (glm.x.cols() > most_columns(glm)) return 0;
  const double left = std::max(block_cost(glm, glm.x.cols()) - spent_, 0.0);
  return 1 + static_cast<Index>(left / iteration_cost(glm));
}

// Of too many weak columns, the fullest are taken: a measurement is far likelier to be nearly
// dependent than a rare indicator.
Indices Preconditioner::choose_block(const Iterate& x, const Glm& glm) {
  const Index p = glm.x.cols();
  const double cheap = tuning::kCheapBlock * iteration_cost(glm);
  takes_all_ = p <= most_columns(glm) && block_cost(glm, p) <= std::max(spent_, cheap);
  Indices columns = all_indices(p);
  std::erase_if(columns,
                [&](Index j) { return !(takes_all_ ? x.term(j).is_smooth() : x.is_weak(j)); });
  Index room = std::ssize(columns);
  while (!takes_all_ && room > tuning::kLeastBlock && block_cost(glm, room) > cheap) room /= 2;
  has_weak_columns_ = room == std::ssize(columns);
  if (!has_weak_columns_) {
    std::ranges::nth_element(columns, columns.begin() + room, std::greater(), [&](Index j) {
      return std::tuple(glm.x.column_cost(j), glm.spread(j), j);
    });
    columns.resize(room);
    std::ranges::sort(columns);
  }
  if (glm.fit_intercept && !columns.empty()) columns.push_back(p);
  return columns;
}

void Preconditioner::update(const Iterate& x, const RowExpansion& model, const Vector& penalties,
                            bool must_be_current) {
  const Glm& glm = model.glm();
  const Indices last = std::exchange(block_, choose_block(x, glm));
  const bool is_worn =
      !block_.empty() && spent_ - spent_before_ >= block_cost(glm, std::ssize(block_));
  if (block_ != last || is_worn || (must_be_current && !is_current()))
    factor_block(model, penalties);

  inverse_diagonal_.clear();
  if (std::ssize(block_) * glm.predictors < glm.size()) measure_diagonal(x, model, penalties);
}

// Columns are coupled to the intercept by their means under the curvature, which for a rare level
// can be far from the plain ones. The diagonal is that of the columns about those means.
void Preconditioner::measure_diagonal(const Iterate& x, const RowExpansion& model,
                                      const Vector& penalties) {
  constexpr double kLeastShare = 1e-12;  // of a column's square, that its mean may leave
  const Glm& glm = model.glm();
  const ConstBlock curvatures = model.row_curvature().diagonal();
  Vector& diagonal = inverse_diagonal_ = Vector(glm.size());
  const auto sums = glm.power_sums(all_indices(glm.size()), curvatures);
  means_.resize(glm.size());
  for (Index j = 0; j < glm.size(); ++j) {
    diagonal[j] = sums[j].squares + penalties[j];
    means_[j] = glm.fit_intercept ? sums[j].linear : 0;
  }
  for (Index k = 0; glm.fit_intercept && k < glm.predictors; ++k) {
    const double total = diagonal[glm.first_intercept() + k];
    for (Index j = k * glm.x.cols(); j < (k + 1) * glm.x.cols(); ++j) {
      means_[j] /= total;
      diagonal[j] = std::max(diagonal[j] - total * square(means_[j]), kLeastShare * diagonal[j]);
    }
  }
  for (Index j = 0; j < glm.size(); ++j)
    diagonal[j] = x.quadratic.norm(j) > 0 && x.term(j).is_smooth() ? 1 / diagonal[j] : 0;
  for (Index k = 0; k < glm.predictors; ++k) {
    for (const Index c : block_) diagonal[glm.coefficient(c, k)] = 0;
  }
}

void Preconditioner::factor_block(const RowExpansion& model, const Vector& penalties) {
  const Glm& glm = model.glm();
  const Index size = std::ssize(block_);
  spent_before_ = spent_;
  distance_ = 0;
  factors_.clear();
  factors_.resize(size > 0 ? glm.predictors : 0);
  factored_columns.count(size * glm.predictors);
  parallel_for(std::ssize(factors_), block_cost(glm, size) * real(glm.predictors), [&](Index k) {
    const double* curvatures = model.row_curvature().diagonal().column(k);
    Vector own(size);
    for (Index c = 0; c < size; ++c) own[c] = penalties[glm.coefficient(block_[c], k)];
    Array gram = glm.gram(block_, curvatures);
    for (Index c = 0; c < size; ++c) gram(c, c) += own[c];
    factors_[k] = RefinedFactor(std::move(gram), [&](ConstBlock v) {
      Array products = glm.gram_times(block_, curvatures, v);
      for (Index c = 0; c < v.cols; ++c)
        kernels().doubles.add_weighted({v.column(c), 0}, 1, own.data(), size, products.column(c));
      return products;
    });
  });
}

void Preconditioner::scale_about_means(const Glm& glm, const double* slopes, double* out) const {
  const Index p = glm.x.cols();
  for (Index k = 0; k < glm.predictors; ++k) {
    const double* means = &means_[k * p];
    const Index intercept = glm.first_intercept() + k;
    const double level = glm.fit_intercept ? slopes[intercept] : 0;
    for (Index c = 0; c < p; ++c)
      out[k * p + c] = (slopes[k * p + c] - means[c] * level) * inverse_diagonal_[k * p + c];
    if (glm.fit_intercept)
      out[intercept] = level * inverse_diagonal_[intercept] - dot(means, &out[k * p], p);
  }
}

void Preconditioner::apply(const Glm& glm, const double* slopes, double* out) const {
  inverse_diagonal_.empty() ? void(std::fill_n(out, glm.size(), 0.0))
                            : scale_about_means(glm, slopes, out);
  Vector own(block_.size());
  for (Index k = 0; k < std::ssize(factors_); ++k) {
    for (Index c = 0; c < std::ssize(own); ++c) own[c] = slopes[glm.coefficient(block_[c], k)];
    own = factors_[k].solve(own);
    for (Index c = 0; c < std::ssize(own); ++c) out[glm.coefficient(block_[c], k)] += own[c];
  }
  // Moving all predictors alike changes only the penalty, so the iterates are kept from doing so.
  centre_gauge(glm, out);
}

}  // namespace regfast
