#include "path/ridge.hpp"

#include <algorithm>

#include "core/run.hpp"
#include "path/gaussian.hpp"
#include "path/predictions.hpp"
#include "ridge/fit.hpp"
#include "ridge/held_out.hpp"

namespace regfast {
namespace {

// Folds run side by side if the Gram matrix and the coefficients of each have at most this many
// entries. Larger ones would multiply the memory, and their products keep the threads busy.
constexpr Index kMostConcurrentEntries = 1 << 23;

// The fit of target t at alpha k is number k * targets + t.
struct Batch {
  Array coefs;
  Vector intercepts;
  std::vector<PathPoint> points;  // without coefficients
};

void fit_unbounded(const Sample& sample, bool fit_intercept, const PathSpec& spec, Batch& batch) {
  const RidgePath path = fit_ridge_path(sample, {spec.penalty, fit_intercept}, spec.grid,
                                        spec.stopping, {batch.coefs, false, {}});
  for (Index k = 0; k < batch.coefs.cols; ++k) {
    const RidgeReport& report = path.fits.reports[k];
    PathPoint& point = batch.points[k];
    point.alpha = path.alphas[k / sample.y.cols()];
    point.intercepts = {report.intercept};
    point.term_size = report.term_size;
    point.solution.certificate.kkt = report.kkt;
    point.solution.certificate.converged = report.converged;
    point.solution.iterations = report.iterations;
    point.solution.is_unresolved = report.is_unresolved;
  }
}

// Under bounds the fit is not linear in y, and each target takes a path of the elastic net.
void fit_bounded(const Sample& sample, bool fit_intercept, const PathSpec& spec, Batch& batch) {
  std::vector<Path> paths = gaussian_paths(sample, fit_intercept, spec, {});
  const Index targets = std::ssize(paths);
  for (Index k = 0; k < batch.coefs.cols; ++k) {
    PathPoint& point = batch.points[k] = std::move(paths[k % targets].points[k / targets]);
    for (Index i = 0; i < std::ssize(point.support); ++i)
      batch.coefs(point.support[i], k) = point.coefs[i];
    point.support = Indices();
    point.coefs = Vector();
  }
}

// An infinite factor bounds its coefficient at zero.
bool is_bounded(const PenaltySpec& penalty, Index columns) {
  const std::span factors(penalty.factors, penalty.factors != nullptr ? columns : 0);
  return penalty.lower != nullptr || penalty.upper != nullptr ||
         std::ranges::count(factors, kInfinity) > 0;
}

Batch fit_batch(const Sample& sample, bool fit_intercept, const PathSpec& spec) {
  const Index fits = spec.grid.size() * sample.y.cols();
  Batch batch{{sample.x.cols(), fits, 0.0}, {}, std::vector<PathPoint>(fits)};
  const auto fit = is_bounded(spec.penalty, sample.x.cols()) ? fit_bounded : fit_unbounded;
  fit(sample, fit_intercept, spec, batch);
  for (const PathPoint& point : batch.points) batch.intercepts.push_back(point.intercepts[0]);
  return batch;
}

// The class that a row of targets or of predictors stands for.
Index class_of(ConstBlock values, Index row) {
  if (values.cols == 1) return values(row, 0) > 0 ? 1 : 0;
  Index best = 0;
  for (Index k = 1; k < values.cols; ++k) best = values(row, k) > values(row, best) ? k : best;
  return best;
}

class RidgeLearner final : public Learner {
 public:
  RidgeLearner(const Sample& sample, std::span<const Moments> parts, bool fit_intercept,
               RidgeScoring scoring)
      : sample_(sample),
        parts_(parts),
        fit_intercept_(fit_intercept),
        scoring_(std::move(scoring)),
        all_columns_(all_indices(sample.x.cols())) {}

  bool is_concurrent() const override {
    const Index p = sample_.x.cols();
    const Index side = parts_.empty() ? std::min(sample_.x.rows(), p) : p;
    const Index entries = side * side + p * scoring_.batch * sample_.y.cols();
    return !scoring_.custom && entries <= kMostConcurrentEntries;
  }

  FoldFit fit(const Fold& fold, const PathSpec& spec, const Plan& plan) override {
    const Weights weights = fold.rows(Side::train).weights;
    const auto moments = parts_.empty() ? nullptr : merge_parts(parts_, weights);
    const Sample training{sample_.x, sample_.y, moments ? sample_.weights : weights, moments.get()};
    FoldFit fit;
    const bool needs_coefs =
        scoring_.custom || moments || is_bounded(spec.penalty, sample_.x.cols());
    Index first = needs_coefs ? 0 : score_by_kernel(fold, training, spec, plan.alphas, fit);
    for (; first < std::ssize(plan.alphas); first += scoring_.batch) {
      const Index count = std::min(scoring_.batch, std::ssize(plan.alphas) - first);
      PathSpec some = spec;
      some.grid = {std::span(plan.alphas).subspan(first, count)};
      Batch batch = fit_batch(training, fit_intercept_, some);
      std::ranges::copy(errors(fold, first, batch), std::back_inserter(fit.errors));
      std::ranges::move(batch.points, std::back_inserter(fit.path.points));
    }
    return fit;
  }

 private:
  // Scores as many of the alphas as need no coefficients, and returns their number.
  Index score_by_kernel(const Fold& fold, const Sample& training, const PathSpec& spec,
                        const Vector& alphas, FoldFit& fit) const {
    const Subset test = subset_of(scoring_.weights, fold.counts(Side::test));
    if (test.share == 0) return 0;
    const Indices rows = test.weights.positive_rows();
    const Index width = scoring_.by_class ? 1 : sample_.y.cols();
    fit.errors.assign(alphas.size() * width, 0.0);
    const Index count = ridge::predict_held_out(
        training, {spec.penalty, fit_intercept_}, alphas, scoring_.batch, rows,
        [&](Index k, ConstBlock eta) {
          add_errors(rows, test.weights, eta, std::span(fit.errors).subspan(k * width, width));
        });
    fit.errors.resize(count * width);
    fit.path.points.resize(count * sample_.y.cols());
    for (Index k = 0; k < std::ssize(fit.path.points); ++k) {
      fit.path.points[k].alpha = alphas[k / sample_.y.cols()];
      fit.path.points[k].intercepts = {0.0};
    }
    return count;
  }

  Vector errors(const Fold& fold, Index first, Batch& batch) const {
    if (scoring_.custom) return scoring_.custom(fold.index, first, batch.coefs, batch.intercepts);
    if (!parts_.empty()) return errors_by_moments(fold.rows(Side::test).weights, batch);
    const Subset test = subset_of(scoring_.weights, fold.counts(Side::test));
    const Index count = batch.coefs.cols / (scoring_.by_class ? sample_.y.cols() : 1);
    // Every fit sums its rows in the same order, so that ties are exact.
    Vector errors(count, test.share > 0 ? 0 : std::numeric_limits<double>::quiet_NaN());
    for_predictions(
        sample_.x, test.weights.positive_rows(), all_columns_, batch.coefs, batch.intercepts.data(),
        [&](IndexSpan panel, ConstBlock eta) { add_errors(panel, test.weights, eta, errors); });
    return errors;
  }

  void add_errors(IndexSpan panel, const Weights& weights, ConstBlock eta,
                  std::span<double> errors) const {
    const Array y(eta.rows, sample_.y.cols());
    for (Index t = 0; t < y.cols; ++t) {
      for (Index r = 0; r < y.rows; ++r) y(r, t) = sample_.y.at(panel[r], t);
    }
    for (Index k = 0; k < std::ssize(errors); ++k) {
      for (Index r = 0; r < y.rows; ++r) {
        const double weight = weights.values[panel[r]];
        if (!scoring_.by_class) {
          errors[k] += weight * square(y(r, k % y.cols) - eta(r, k));
        } else if (class_of(eta.columns(k * y.cols, y.cols), r) != class_of(y, r)) {
          errors[k] += weight;
        }
      }
    }
  }

  Vector errors_by_moments(const Weights& held_out, Batch& batch) const {
    const auto moments = merge_parts(parts_, held_out);
    Vector errors;
    for (Index k = 0; k < batch.coefs.cols; ++k) {
      checkpoint();
      const auto [error, terms] = moments->error_of(k % sample_.y.cols(), all_columns_,
                                                    batch.coefs.column(k), batch.intercepts[k]);
      errors.push_back(error);
      if (error < kLeastResolvedError * terms) batch.points[k].solution.is_unresolved = true;
    }
    return errors;
  }

  Sample sample_;
  std::span<const Moments> parts_;
  bool fit_intercept_;
  RidgeScoring scoring_;
  Indices all_columns_;
};

}  // namespace

std::unique_ptr<Learner> ridge_learner(const Sample& sample, std::span<const Moments> parts,
                                       bool fit_intercept, RidgeScoring scoring) {
  return std::make_unique<RidgeLearner>(sample, parts, fit_intercept, std::move(scoring));
}

}  // namespace regfast
