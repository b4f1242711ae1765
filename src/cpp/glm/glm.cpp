#include "glm/glm.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "core/run.hpp"
#include "data/moments.hpp"
#include "linalg/kernels.hpp"
#include "linalg/products.hpp"

namespace regfast {
namespace {

// A row that is confidently wrong has a slope but next to no curvature. Giving it this share of its
// slope keeps Newton's step finite.
constexpr double kCurvaturePerSlope = 1e-6;
// Where the loss is flat, this share of a row's weight keeps the Hessian invertible.
constexpr double kTinyCurvature = 1e-30;

constexpr double kOne = 1;

// One far-out value drags a mean away from the rest of its column, which would then be nearly
// constant. Three rows are enough to notice that, and to find a better origin.
void avoid_outlying_origins(const Matrix& x, Summary& summary) {
  constexpr double kFar = 100;
  for (Index j = 0; j < x.cols(); ++j) {
    const double middle = x.at(x.rows() / 2, j);
    const double range = std::abs(x.at(0, j) - middle) + std::abs(x.at(x.rows() - 1, j) - middle);
    const double shift = (summary.origin[j] - middle) + summary.shift[j];
    if (std::abs(shift) <= kFar * range || square(shift) > summary.variance[j] / 4) continue;
    summary.origin[j] = middle;
    summary.shift[j] = shift;
  }
}

// A penalised intercept pins every origin at zero. Chunks may be sparse, so they keep it there
// wherever that costs no digits.
Summary summary_of(const Matrix& x, const Response& response, const Weights& weights,
                   const Chunks* chunks) {
  Summary summary = chunks != nullptr ? chunks->columns : x.summarise(weights);
  x.require_in_range(summary, "X");
  if (chunks == nullptr && x.is_dense()) avoid_outlying_origins(x, summary);
  const bool is_pinned = response.intercept_scaling != 0;
  for (Index j = 0; (is_pinned || chunks != nullptr) && j < x.cols(); ++j) {
    if (is_pinned || square(summary.mean(j)) <= summary.variance[j])
      summary.shift[j] += std::exchange(summary.origin[j], 0);
  }
  return summary;
}

double column_sum(ConstBlock v, Index k) { return sum(v.column(k), v.rows); }

}  // namespace

ChosenRows::ChosenRows(const Response& response, const Weights& all_weights, IndexSpan rows)
    : y(std::ssize(rows), response.y.cols),
      offsets(y.rows, response.offsets.cols),
      weights(y.rows) {
  const auto gather = [&](const double* from, double* to) {
    std::ranges::transform(rows, to, [&](Index i) { return from[i]; });
  };
  gather(all_weights.values.data(), weights.data());
  for (Index c = 0; c < y.cols; ++c) gather(response.y.column(c), y.column(c));
  for (Index k = 0; k < offsets.cols; ++k) gather(response.offsets.column(k), offsets.column(k));
}

Glm::Glm(const Matrix& x, const Response& response, const Weights& weights, bool fit_intercept,
         const Chunks* chunks)
    : x(x),
      response(response),
      weights(weights),
      fit_intercept(fit_intercept),
      predictors(response.loss.predictors()),
      chunks(chunks),
      columns(summary_of(x, response, weights, chunks)),
      origins_{columns.origin, Vector(x.cols(), 0.0), {}},
      design_(x, weights, fit_intercept ? &origins_ : nullptr),
      ones_(dense_matrix(&kOne, x.rows(), 1, 0, 0)) {}

double Glm::spread(Index j) const {
  if (j >= first_intercept()) return 1;
  j %= x.cols();
  return fit_intercept ? std::max(columns.variance[j], 0.0) + square(columns.shift[j])
                       : columns.mean_square(j);
}

Evaluation Glm::evaluate(Array eta) const {
  add_scaled(1, response.offsets, eta);
  Evaluation at{0, std::move(eta), Array(rows(), predictors), Array(rows(), predictors)};
  at.loss = loss().evaluate(responses(), at.eta, {at.slopes, at.curvatures});
  return at;
}

std::unique_ptr<Curvature> Glm::curvature(const Evaluation& at) const {
  const double per_slope = kCurvaturePerSlope / loss().unit();
  Array diagonal(rows(), predictors);
  parallel_for(predictors, 2 * real(rows() * predictors) * cost::kStreamed, [&](Index k) {
    for (Index i = 0; i < rows(); ++i) {
      diagonal(i, k) = at.curvatures(i, k) + per_slope * std::abs(at.slopes(i, k)) +
                       kTinyCurvature * weights.values[i];
    }
  });
  return loss().curvature(responses(), at.eta, std::move(diagonal));
}

Array Glm::predict(const double* coefs) const {
  Array eta = design_.predict({coefs, x.cols(), predictors, x.cols()});
  for (Index k = 0; fit_intercept && k < predictors; ++k) {
    const double intercept = coefs[first_intercept() + k];
    for (Index i = 0; i < rows(); ++i) eta(i, k) += intercept;
  }
  return eta;
}

void Glm::correlate(ConstBlock v, double* out) const {
  x.correlate(origin(), v, {out, x.cols(), predictors, x.cols()});
  for (Index k = 0; fit_intercept && k < predictors; ++k)
    out[first_intercept() + k] = column_sum(v, k);
}

template <class Visit>
void Glm::by_predictor(IndexSpan some, Visit visit) const {
  struct Share {
    Indices columns;
    Indices places;
    Index intercept = -1;
  };
  std::vector<Share> shares(predictors);
  for (Share& share : shares) {
    share.columns.reserve(some.size() / shares.size());
    share.places.reserve(some.size() / shares.size());
  }
  for (Index place = 0; place < std::ssize(some); ++place) {
    const PredictorColumn z = column(some[place]);
    Share& share = shares[z.predictor];
    if (some[place] >= first_intercept()) {
      share.intercept = place;
    } else {
      share.columns.push_back(z.j);
      share.places.push_back(place);
    }
  }
  const double work = real(rows() * predictors) * cost::kStreamed +
                      x.pass_cost() * real(std::ssize(some)) / real(x.cols());
  parallel_for(predictors, work, [&](Index k) {
    visit(k, shares[k].columns, shares[k].places, shares[k].intercept);
  });
}

void Glm::predict(IndexSpan some, const double* coefs, Block out) const {
  if (prefers_whole_product(some)) {
    Vector all(size(), 0.0);
    for (const Index j : some) all[j] = *coefs++;
    copy(predict(all.data()), out);
    return;
  }
  by_predictor(some, [&](Index k, IndexSpan chosen, IndexSpan places, Index intercept) {
    Vector own(chosen.size());
    std::fill_n(out.column(k), rows(), intercept < 0 ? 0 : coefs[intercept]);
    std::ranges::transform(places, own.begin(), [&](Index place) { return coefs[place]; });
    x.add(chosen, origin(), own.data(), out.column(k));
  });
}

void Glm::correlate(IndexSpan some, ConstBlock v, double* out) const {
  if (prefers_whole_product(some)) {
    Vector all(size());
    correlate(v, all.data());
    std::ranges::transform(some, out, [&](Index j) { return all[j]; });
    return;
  }
  by_predictor(some, [&](Index k, IndexSpan chosen, IndexSpan places, Index intercept) {
    Vector own(chosen.size());
    x.dots(chosen, origin(), v.column(k), own.data());
    for (Index c = 0; c < std::ssize(places); ++c) out[places[c]] = own[c];
    if (intercept >= 0) out[intercept] = column_sum(v, k);
  });
}

std::vector<PowerSums> Glm::power_sums(IndexSpan some, ConstBlock v) const {
  std::vector<PowerSums> out(some.size());
  by_predictor(some, [&](Index k, IndexSpan chosen, IndexSpan places, Index intercept) {
    std::vector<PowerSums> own(chosen.size());
    x.all_power_sums(chosen, origin(), v.column(k), own.data());
    for (Index c = 0; c < std::ssize(places); ++c) out[places[c]] = own[c];
    if (intercept >= 0) out[intercept].linear = out[intercept].squares = column_sum(v, k);
  });
  return out;
}

Array Glm::gram(IndexSpan some, const double* v) const {
  const Index size = std::ssize(some);
  if (size * predictors == this->size() && x.is_dense()) return whole_gram(v);
  const IndexSpan own = some.first(some.back() == x.cols() ? size - 1 : size);
  const Index k = std::ssize(own);
  Array gram(size, size);
  CrossMemo memo;
  x.cross(own, origin(), {Vector(v, v + rows())}, memo, gram.part(0, 0, k, k));
  if (k < size) {
    x.dots(own, origin(), v, gram.column(k));
    gram(k, k) = std::reduce(v, v + rows());
  }
  for (Index c = 0; c < size; ++c) {
    for (Index r = 0; r < c; ++r) gram(c, r) = gram(r, c);
  }
  return gram;
}

Array Glm::gram_times(IndexSpan some, const double* v, ConstBlock b) const {
  const Index p = x.cols();
  Array products(b.rows, b.cols);
  for (Index first = 0; first < b.cols; first += kLine) {
    const Array whole(p + 1, std::min(kLine, b.cols - first), 0.0);
    for (Index c = 0; c < whole.cols; ++c) {
      for (Index r = 0; r < b.rows; ++r) whole(some[r], c) = b(r, first + c);
    }
    const Array images = design_.predict(whole.part(0, 0, p, whole.cols));
    for (Index c = 0; c < whole.cols; ++c) {
      for (Index i = 0; i < rows(); ++i) images(i, c) = v[i] * (images(i, c) + whole(p, c));
      whole(p, c) = column_sum(images, c);
    }
    x.correlate(origin(), images, whole.part(0, 0, p, whole.cols));
    for (Index c = 0; c < whole.cols; ++c) {
      for (Index r = 0; r < b.rows; ++r) products(r, first + c) = whole(some[r], c);
    }
  }
  return products;
}

Array Glm::whole_gram(const double* v) const {
  const Index p = x.cols();
  Array gram(p + (fit_intercept ? 1 : 0), p + (fit_intercept ? 1 : 0), 0.0);
  const double total = std::reduce(v, v + rows());
  if (total == 0) return gram;
  const auto no_targets = dense_matrix({nullptr, rows(), 0, rows()});
  const Moments moments({x, *no_targets, Weights::normalised(v, rows())});
  Vector means(gram.rows, 1.0);
  for (Index j = 0; j < p; ++j) means[j] = (moments.x.origin[j] - origin()[j]) + moments.x.shift[j];
  for (Index j = 0; j < gram.cols; ++j) {
    for (Index i = 0; i < gram.rows; ++i) gram(i, j) = total * means[i] * means[j];
  }
  add_scaled(total, moments.xx(), gram);
  return gram;
}

void Glm::hessian(const RowCurvature& curvature, Block out) const {
  const Indices all = all_columns();
  const Index pairs = predictors * predictors;
  parallel_for(pairs, real(pairs) * x.gram_cost(), [&](Index pair) {
    const Index k = pair / predictors;
    const Index l = pair % predictors;
    if (l > k) return;
    const Array block = gram(all, curvature.entries(k, l).values.data());
    for (Index c = 0; c < block.cols; ++c) {
      for (Index r = 0; r < block.rows; ++r) {
        const Index i = coefficient(r, k);
        const Index j = coefficient(c, l);
        out(i, j) = out(j, i) = k == l ? block(r, c) : -block(r, c);
      }
    }
  });
}

Array Glm::hessian_times(const Curvature& curvature, ConstBlock v) const {
  if (predictors == 1 && loss().is_row_wise() && v.cols > 1)
    return gram_times(all_columns(), curvature.diagonal().data, v);
  Array products(v.rows, v.cols);
  for (Index c = 0; c < v.cols; ++c) {
    const Array image = predict(v.column(c));
    curvature.apply(image);
    correlate(image, products.column(c));
  }
  return products;
}

double Glm::step_size(ConstBlock change) const {
  double largest = 0;
  Vector relative;
  for (Index k = 0; k < change.cols; ++k) {
    const double* own = change.column(k);
    if (loss().has_gauge()) {  // Only the differences between predictors count.
      relative.resize(change.rows);
      std::transform(own, own + change.rows, change.data, relative.begin(), std::minus());
      own = relative.data();
    }
    largest = std::max(largest, kernels().largest_where(own, weights.values.data(), change.rows));
  }
  return largest / loss().unit();
}

// Under a gauge a row's diagonal part c sums to its weight, and the diagonal is c - c^2 / weight.
void Glm::add_curvatures(const double* row_weights, ConstBlock diagonal_part,
                         double* totals) const {
  Vector inverse(loss().has_gauge() ? diagonal_part.rows : 0);
  for (Index i = 0; i < std::ssize(inverse); ++i)
    inverse[i] = 1 / (row_weights[i] + std::numeric_limits<double>::min());
  for (Index k = 0; k < diagonal_part.cols; ++k) {
    const double* c = diagonal_part.column(k);
    totals[k] += sum(c, diagonal_part.rows) - (inverse.empty() ? 0 : weighted_squares(c, inverse));
  }
}

NewtonSums Glm::sums(const double* coefs, const double* move, ConstBlock directions) const {
  if (!loss().is_row_wise())
    throw std::invalid_argument("This loss is no sum over chunks of rows.");
  const Evaluation at = evaluate(predict(coefs));
  NewtonSums sums{{at.loss, Vector(size()), Vector(predictors, 0.0)}, {}, step_size(predict(move))};
  correlate(at.slopes, sums.slopes.data());
  add_curvatures(weights.values.data(), at.curvatures, sums.curvatures.data());
  const auto rows_curvature = curvature(at);
  if (directions.cols > 0) {
    sums.hessian = hessian_times(*rows_curvature, directions);
  } else {
    hessian(*rows_curvature->by_row(), sums.hessian = Array(size(), size()));
  }
  return sums;
}

}  // namespace regfast
