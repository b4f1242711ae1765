// The core on its own: without Python or LAPACK, mostly outside any Run, and through its seams,
// with a toy storage, a toy block penalty and a toy loss that couples its rows.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <random>
#include <stdexcept>

#include "core/run.hpp"
#include "glm/row_expansion.hpp"
#include "glm/tracker.hpp"
#include "linalg/kernels.hpp"
#include "linalg/products.hpp"
#include "path/gaussian.hpp"
#include "path/glm.hpp"
#include "penalty/groups.hpp"
#include "quadratic/least_squares.hpp"
#include "solver/router.hpp"

namespace regfast {
namespace {

// Columns of 8-bit integers.
class Bytes final : public Matrix {
 public:
  Bytes(const std::int8_t* data, Index n, Index p, bool is_dense)
      : Matrix(n, p, {n * p, kEpsilon, is_dense}), data_{data, n, p, n} {}

  Index column_entries(Index /*j*/) const override { return rows(); }

  void list(Index j, double origin, std::vector<Entry>& out) const override {
    out.resize(rows());
    for (Index i = 0; i < rows(); ++i) out[i] = {i, data_(i, j) - origin};
  }

  double dot(Index j, double origin, const double* v) const override {
    return power_sums(j, origin, v).linear;
  }

  PowerSums power_sums(Index j, double origin, const double* v) const override {
    PowerSums sums{};
    for (Index i = 0; i < rows(); ++i) {
      sums.linear += v[i] * (data_(i, j) - origin);
      sums.squares += v[i] * square(data_(i, j) - origin);
    }
    return sums;
  }

  void add_column(Index j, double origin, double scale, const double* weights,
                  double* v) const override {
    for (Index i = 0; i < rows(); ++i)
      v[i] += scale * (weights != nullptr ? weights[i] : 1) * (data_(i, j) - origin);
  }

  void pack(IndexSpan chosen, const double* scales, Index first, const double* origin,
            Block out) const override {
    for (Index c = 0; c < out.cols; ++c) {
      for (Index i = 0; i < whole_lines(out.rows); ++i)
        out(i, c) =
            i < out.rows ? scales[i] * (data_(chosen[i], first + c) - origin[first + c]) : 0;
    }
  }

 private:
  BlockOf<const std::int8_t> data_;
};

void require(bool condition, const std::string& claim) {
  if (!condition) throw std::logic_error("It is not true that " + claim + ".");
}

double largest_difference(ConstBlock a, ConstBlock b) {
  double largest = 0;
  for (Index j = 0; j < a.cols; ++j) {
    for (Index i = 0; i < a.rows; ++i) {
      const double difference = std::abs(a(i, j) - b(i, j));
      largest = std::max(largest, std::isnan(difference) ? kInfinity : difference);
    }
  }
  return largest;
}

// Small integers, of which one in `period` may be other than zero. Their products are exact.
Array integers(Index n, Index p, unsigned period = 1) {
  std::mt19937 bits(n + p);
  Array x(n, p, 0.0);
  for (Index j = 0; j < p; ++j) {
    for (Index i = 0; i < n; ++i)
      x(i, j) = bits() % period == 0 ? static_cast<int>(bits() % 9) - 4 : 0;
  }
  return x;
}

// A column for each point: its coefficients, and then its intercept.
Array coefficients(const Path& path, Index p) {
  Array coefs(p + 1, std::ssize(path.points), 0.0);
  for (Index c = 0; c < coefs.cols; ++c) {
    const PathPoint& point = path.points[c];
    require(point.solution.certificate.converged, "every fit converges");
    for (Index k = 0; k < std::ssize(point.support); ++k)
      coefs(point.support[k], c) = point.coefs[k];
    coefs(p, c) = point.intercepts[0];
  }
  require(std::ssize(path.points.back().support) >= 2, "the true columns enter");
  return coefs;
}

void test_a_minimal_storage_fits_as_dense_does(Index n, Index p) {
  const Array x = integers(n, p);
  const Array y = integers(n, 1);
  std::vector<std::int8_t> bytes(n * p);
  const Array labels(n, 1);
  Vector raw_weights(n);
  for (Index i = 0; i < n; ++i) {
    y(i, 0) += 2 * x(i, 0) - x(i, 3);
    labels(i, 0) = y(i, 0) > 0 ? 1 : 0;
    raw_weights[i] = real(i % 4);
    x(i, 3) += 100;
    for (Index j = 0; j < p; ++j) bytes[i + j * n] = static_cast<std::int8_t>(x(i, j));
  }
  const Weights weights = Weights::normalised(raw_weights.data(), n);
  const PathSpec spec{{}, {{}, 8, 0.03}, {1e-10, 1000}, p};
  const auto binomial = make_loss({"binomial", 2});
  const auto lasso = [&](const Matrix& matrix) {
    return coefficients(gaussian_paths({matrix, *dense_matrix(y), weights}, true, spec, {})[0], p);
  };
  const auto logistic = [&](const Matrix& matrix) {
    return coefficients(glm_path(matrix, {*binomial, labels, {}}, weights, true, spec, {}, nullptr),
                        p);
  };
  const auto dense = dense_matrix(x);
  for (const bool is_dense : {false, true}) {
    const Bytes minimal(bytes.data(), n, p, is_dense);
    require(largest_difference(lasso(minimal), lasso(*dense)) < 1e-7, "the lasso paths agree");
    require(largest_difference(logistic(minimal), logistic(*dense)) < 1e-7,
            "the logistic paths agree");
    const auto transposed = minimal.transposed();
    for (Index i = 0; i < n; ++i) {
      require(minimal.at(i, i % p) == x(i, i % p), "entries are as stored");
      require(transposed->at(i % p, i) == x(i, i % p), "the transpose has the same entries");
    }
  }
}

// A copy in compressed columns.
template <class T>
struct Compressed {
  explicit Compressed(ConstBlock x) {
    for (Index j = 0; j < x.cols; ++j) {
      for (Index i = 0; i < x.rows; ++i) {
        if (x(i, j) == 0) continue;
        values.push_back(static_cast<T>(x(i, j)));
        indices.push_back(static_cast<std::int32_t>(i));
      }
      starts.push_back(std::ssize(values));
    }
    matrix = sparse_matrix<T>({values.data(), indices.data(), starts.data(), x.rows, x.cols});
  }

  std::vector<T> values;
  std::vector<std::int32_t> indices;
  std::vector<std::int64_t> starts{0};
  std::unique_ptr<Matrix> matrix;
};

void test_sparse_block_products(Index n, Index p, unsigned period, Index vectors) {
  const Array x = integers(n, p, period);
  Vector origin(p, 0.0);
  origin[1] = 3;
  const Array b = integers(p, vectors);
  const Array v = integers(n, vectors);
  const Array true_xb(n, vectors, 0.0);
  const Array true_xv(p, vectors, 0.0);
  for (Index j = 0; j < p; ++j) {
    for (Index i = 0; i < n; ++i) {
      for (Index c = 0; x(i, j) != origin[j] && c < vectors; ++c) {
        true_xb(i, c) += (x(i, j) - origin[j]) * b(j, c);
        true_xv(j, c) += (x(i, j) - origin[j]) * v(i, c);
      }
    }
  }
  const Compressed<float> sparse(x);
  const auto products = [&](int threads) {
    const Run run(threads, [](Index /*progress*/) {}, [] {});
    Array both(n + p, vectors, 0.0);
    sparse.matrix->add_product(origin.data(), b, both.part(0, 0, n, vectors));
    sparse.matrix->correlate(origin.data(), v, both.part(n, 0, p, vectors));
    return both;
  };
  const Array both = products(3);
  require(largest_difference(true_xb, both) == 0, "X B is exact on integers");
  require(largest_difference(true_xv, both.part(n, 0, p, vectors)) == 0,
          "X'V is exact on integers");
  scale_rows(b, Vector(p, 0.1).data());
  scale_rows(v, Vector(n, 0.1).data());
  require(largest_difference(products(1), products(3)) == 0, "threads change no rounding");
}

constexpr Stopping kTight{1e-6, 1000};

// Correlated columns in mixed units and off centre, of which the first and fifth matter.
struct Problem {
  Problem(Index n, Index p) : x(integers(n, p)), y(integers(n, 1)), labels(n, 1) {
    Vector raw_weights(n);
    for (Index i = 0; i < n; ++i) {
      for (Index j = 1; j < p; ++j) x(i, j) += x(i, j - 1) / 2;
      y(i, 0) = 2 * y(i, 0) + x(i, 0) - x(i, 4);
      labels(i, 0) = y(i, 0) > 0 ? 1 : 0;
      for (Index j = 0; j < p; ++j) x(i, j) = x(i, j) / real(2 + j % 4) + 3;
      raw_weights[i] = real(i % 4);
    }
    weights = Weights::normalised(raw_weights.data(), n);
  }

  double predict(Index i, const double* beta, double intercept) const {
    for (Index j = 0; j < x.cols; ++j) intercept += x(i, j) * beta[j];
    return intercept;
  }

  // The optimality conditions of alpha times the norms of groups, from the slopes of the rows.
  void require_optimal(const Vector& row_slopes, const double* beta, double alpha,
                       Index width) const {
    constexpr double kTolerance = 2 * kTight.tolerance;
    require(std::abs(std::reduce(row_slopes.begin(), row_slopes.end())) < kTolerance * alpha,
            "the intercept is optimal");
    for (Index first = 0; first < x.cols; first += width) {
      const double norm = std::sqrt(dot(beta + first, beta + first, width));
      double squares = 0;
      for (Index j = first; j < first + width; ++j) {
        const double slope = dot(x.column(j), row_slopes.data(), x.rows);
        squares += square(slope / alpha - (norm > 0 ? beta[j] / norm : 0));
      }
      require(std::sqrt(squares) < (norm > 0 ? 0 : 1) + kTolerance, "every group is optimal");
    }
  }

  Array x;
  Array y;
  Array labels;
  Weights weights;
};

constexpr Index kGroupWidth = 3;

// The sum of the norms of consecutive groups. Later coefficients are free.
GroupPenalty group_lasso(Index grouped, Index size) {
  Vector weights(grouped, 1.0);
  weights.resize(size, 0.0);
  Indices labels = all_indices(size);
  for (Index& label : labels) label /= kGroupWidth;
  return {Terms(size, kUnpenalised), std::move(weights), labels};
}

void test_a_group_lasso_with_squared_loss(const Problem& data, Form form) {
  const auto x = dense_matrix(data.x);
  const auto y = dense_matrix(data.y);
  LeastSquares problem({*x, *y, data.weights}, true, 1, form);
  const auto quadratic = problem.quadratic(form, 0);
  GroupPenalty penalty = group_lasso(x->cols(), x->cols());
  Iterate point(*quadratic, penalty, Vector(x->cols(), 0.0));
  Router router(point, Fidelity::exact);
  Solver solver(point, router, x->cols());
  for (const double alpha : {2.0, 1.0, 0.5, 0.2, 0.01}) {
    const auto solution = solver.solve(alpha, kTight);
    require(solution && solution->certificate.converged, "the group lasso converges");
    const double intercept = problem.intercept(0, point.support(), point.coefs().data());
    Vector slopes = data.weights.values;
    for (Index i = 0; i < x->rows(); ++i)
      slopes[i] *= data.y(i, 0) - data.predict(i, point.beta.data(), intercept);
    data.require_optimal(slopes, point.beta.data(), alpha, kGroupWidth);
  }
}

void test_a_group_lasso_with_logistic_loss(const Problem& data) {
  const auto x = dense_matrix(data.x);
  const auto binomial = make_loss({"binomial", 2});
  const Glm glm(*x, {*binomial, data.labels, {}}, data.weights, true);
  const auto tracker =
      glm_tracker(glm, std::make_unique<GroupPenalty>(group_lasso(x->cols(), glm.size())), {}, 0);
  for (const double alpha : {0.1, 0.05, 0.02, 0.001}) {
    const PathPoint point = tracker->solve(alpha, kTight);
    require(point.solution.certificate.converged, "the logistic group lasso converges");
    const double* beta = tracker->coefs().data();
    Vector slopes = data.weights.values;
    for (Index i = 0; i < x->rows(); ++i)
      slopes[i] *=
          data.labels(i, 0) - 1 / (1 + std::exp(-data.predict(i, beta, point.intercepts[0])));
    data.require_optimal(slopes, beta, alpha, kGroupWidth);
  }
}

// The labels as the events of rows in the order of distinct times, in one stratum.
Array spells_of(const Problem& data) {
  Array y(data.x.rows, 4, 0.0);
  for (Index i = 0; i < y.rows; ++i) y(i, 0) = real(i + 1);
  copy(data.labels, y.columns(1, 1));
  return y;
}

// Cox's loss and the slopes of its rows, one risk set at a time.
std::pair<double, Vector> partial_likelihood(const Problem& data, const Vector& weights,
                                             const double* beta) {
  Vector risks = weights;
  for (Index i = 0; i < data.x.rows; ++i) risks[i] *= std::exp(data.predict(i, beta, 0));
  double loss = 0;
  Vector slopes(data.x.rows, 0.0);
  for (Index i = 0; i < data.x.rows; ++i) {
    if (weights[i] * data.labels(i, 0) == 0) continue;
    const double at_risk = std::reduce(risks.begin() + i, risks.end());
    loss += weights[i] * std::log(at_risk / risks[i]);
    slopes[i] += weights[i];
    for (Index k = i; k < data.x.rows; ++k) slopes[k] -= weights[i] * risks[k] / at_risk;
  }
  return {loss, slopes};
}

void test_a_lasso_with_a_partial_likelihood(const Problem& data, bool fit_intercept) {
  const auto x = dense_matrix(data.x);
  const auto cox = make_loss({"cox"});
  const Array y = spells_of(data);
  const auto learner = glm_learner(*x, {*cox, y, {}}, data.weights, fit_intercept);
  std::vector<std::int32_t> halves(x->rows());
  for (Index i = 0; i < x->rows(); ++i) halves[i] = i % 8 < 4 ? 0 : 1;
  const Folds folds(halves);
  const Fold fold{0, folds, data.weights};
  const PathSpec spec{{}, {{}, 8, 0.05}, kTight, x->cols()};
  FoldFit fit = learner->fit(fold, spec, learner->whole()->plan(spec));
  const Compressed<double> sparse(data.x);  // Dense predictions would need BLAS.
  glm_learner(*sparse.matrix, {*cox, y, {}}, data.weights, fit_intercept)->score(fold, fit);
  const Array coefs = coefficients(fit.path, x->cols());
  for (Index k = 0; k < coefs.cols; ++k) {
    const Subset train = fold.rows(Side::train);
    const auto [trained, slopes] = partial_likelihood(data, train.weights.values, coefs.column(k));
    const double all = partial_likelihood(data, data.weights.values, coefs.column(k)).first;
    const double added = (all - train.share * trained) / (1 - train.share);
    data.require_optimal(slopes, coefs.column(k), fit.path.points[k].alpha, 1);
    require(std::abs(fit.errors[k] / (2 * added) - 1) < 1e-10,
            "the held-out deviance is that of all rows less the training rows");
  }
}

void test_the_expansion_of_a_partial_likelihood(const Problem& data) {
  const auto x = dense_matrix(data.x);
  const auto cox = make_loss({"cox"});
  const Array y = spells_of(data);
  const Glm glm(*x, {*cox, y, {}}, data.weights, false);
  const auto model = residual_expansion(glm, glm.evaluate(Array(x->rows(), 1, 0.0)), {});
  model->set({}, nullptr);
  model->prepare_hessian(Indices{0});
  constexpr double kStep = 1e-3;
  const auto loss = [&](double b) {
    Vector beta(x->cols(), 0.0);
    beta[0] = b;
    return partial_likelihood(data, data.weights.values, beta.data()).first;
  };
  const double curvature = (loss(kStep) - 2 * loss(0) + loss(-kStep)) / square(kStep);
  require(std::abs(model->curvature(0) / curvature - 1) < 1e-3, "the curvature is the loss's");
  model->move(0, kStep);
  require(std::abs(model->loss() - loss(kStep)) < 0.01 * curvature * square(kStep),
          "the model follows the loss to second order");
}

void test_the_seams(const Problem& data) {
  test_a_group_lasso_with_squared_loss(data, Form::residual);
  if (data.x.rows > data.x.cols) test_a_group_lasso_with_squared_loss(data, Form::gram);
  test_a_group_lasso_with_logistic_loss(data);
  test_the_expansion_of_a_partial_likelihood(data);
  for (const bool fit_intercept : {false, true})
    test_a_lasso_with_a_partial_likelihood(data, fit_intercept);
}

}  // namespace
}  // namespace regfast

int main() try {
  for (const std::string& name : regfast::instruction_sets()) {
    regfast::use_instruction_set(name);
    regfast::test_a_minimal_storage_fits_as_dense_does(300, 12);
    regfast::test_a_minimal_storage_fits_as_dense_does(60, 150);
    regfast::test_the_seams({2000, 12});
    regfast::test_the_seams({80, 1500});
    for (const regfast::Index vectors : {1, 2, 3, 5, 20, 61}) {
      regfast::test_sparse_block_products(5000, 30, 3, vectors);
      regfast::test_sparse_block_products(30, 5000, 8, vectors);
    }
    regfast::test_sparse_block_products(300, 300, 2, 1000);
  }
  std::cout << "The core passed its smoke test.\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
