#include "path/glm.hpp"

#include <algorithm>

#include "core/run.hpp"
#include "glm/tracker.hpp"
#include "linalg/kernels.hpp"
#include "linalg/products.hpp"
#include "path/predictions.hpp"
#include "penalty/separable.hpp"

namespace regfast {
namespace {

class GlmModel final : public Model {
 public:
  GlmModel(const Matrix& x, const Response& response, const Weights& weights, bool fit_intercept,
           const Chunks* chunks = nullptr)
      : glm_(x, response, weights, fit_intercept, chunks), null_loss_(find_null_loss()) {}

  Index size() const override { return glm_.size(); }
  const Summary& columns() const override { return glm_.columns; }

  // From a column of coefficients and an intercept for each predictor, in the user's terms.
  Vector coefs_from(ConstBlock start) const {
    const Index p = glm_.x.cols();
    Vector beta(size());
    copy(start.part(0, 0, p, start.cols), {beta.data(), p, start.cols, p});
    for (Index k = 0; glm_.fit_intercept && k < start.cols; ++k) {
      beta[glm_.first_intercept() + k] = start(p, k) + dot(glm_.origin(), start.column(k), p);
    }
    return beta;
  }

 protected:
  Vector coefs_at(const PathPoint& point) const override {
    Vector beta = Model::coefs_at(point);
    const Index p = glm_.x.cols();
    for (Index k = 0; glm_.fit_intercept && k < std::ssize(point.intercepts); ++k)
      beta[glm_.first_intercept() + k] = point.intercepts[k] + dot(glm_.origin(), &beta[k * p], p);
    return beta;
  }

 private:
  // Chunks do not tell their rows, which are many.
  Index freedom() const override {
    if (glm_.chunks != nullptr) return glm_.x.cols();
    return std::ssize(glm_.weights.positive_rows()) - (glm_.fit_intercept ? 1 : 0);
  }

  std::unique_ptr<Penalty> penalty(const PenaltySpec& spec, double least_alpha) override {
    require_no_underflow(glm_.x, glm_.weights, glm_.columns, spec, least_alpha);
    Terms all = for_each_predictor(
        spec.terms(glm_.x, glm_.weights, glm_.columns, glm_.has_free_intercept()));
    if (glm_.fit_intercept && !glm_.has_free_intercept()) {
      all.back().l1 = spec.l1_ratio / glm_.response.intercept_scaling;
      all.back().l2 = (1 - spec.l1_ratio) / square(glm_.response.intercept_scaling);
    }
    return make_penalty(spec, std::move(all), glm_.x.cols(), glm_.predictors);
  }

  std::unique_ptr<Tracker> track(std::unique_ptr<Penalty> penalty, Vector start,
                                 const Vector& alphas) override {
    return glm_tracker(glm_, std::move(penalty), std::move(start), null_loss_, alphas);
  }

  double target_scale() const override { return 1; }

  // A class without weight, as in some training sets, is held where it has no probability.
  Terms for_each_predictor(const Terms& columns) const {
    Terms all;
    for (Index k = 0; k < glm_.predictors; ++k)
      all.insert(all.end(), columns.begin(), columns.end());
    all.resize(size(), kUnpenalised);
    const Vector shares = glm_.loss().constant_fit(glm_.responses());
    for (Index k = 0; glm_.has_free_intercept() && k < glm_.predictors; ++k) {
      if (std::isfinite(shares[k])) continue;
      for (Index c = 0; c <= glm_.x.cols(); ++c) {
        Term& term = all[glm_.coefficient(c, k)];
        term.lower = term.upper =
            c < glm_.x.cols() ? term.rest() : std::copysign(glm_.loss().certainty(), shares[k]);
      }
    }
    return all;
  }

  // The loss with intercepts alone, which offsets leave without a closed form.
  double find_null_loss() const {
    if (glm_.response.offsets.cols == 0 || !glm_.has_free_intercept()) return null_loss(glm_);
    const Array zeros(glm_.rows(), 1, 0.0);
    const auto no_columns = dense_matrix(zeros);
    const Glm bare(*no_columns, glm_.response, glm_.weights, true);
    const Glm& glm = glm_.chunks != nullptr ? glm_ : bare;
    Terms terms(glm.first_intercept(), {0, 0, 0, 0});
    terms.resize(glm.size(), kUnpenalised);
    return glm_tracker(glm, std::make_unique<SeparablePenalty>(std::move(terms)), {}, 0)
        ->solve(0, {1e-6, 10})
        .solution.certificate.loss;
  }

  Glm glm_;
  double null_loss_;
};

class GlmLearner final : public Learner {
 public:
  GlmLearner(const Matrix& x, const Response& response, const Weights& weights, bool fit_intercept)
      : x_(x),
        response_(response),
        fit_intercept_(fit_intercept),
        whole_(x, response, weights, fit_intercept) {}

  Model* whole() override { return &whole_; }

  FoldFit fit(const Fold& fold, const PathSpec& spec, const Plan& plan) override {
    const Weights weights = fold.rows(Side::train).weights;
    return {GlmModel(x_, response_, weights, fit_intercept_).fit(spec, plan), {}};
  }

  void score(const Fold& fold, FoldFit& fit) override {
    const Weights weights = fold.rows(Side::test).weights;
    fit.errors.assign(fit.path.points.size(), 0.0);
    if (!response_.loss.is_row_wise()) {
      score_coupled(fold, fit);
      return;
    }
    for_predictions(x_, weights.positive_rows(), fit.path, all_indices(std::ssize(fit.errors)),
                    [&](IndexSpan rows, Index point, Block eta) {
                      fit.errors[point] += deviance(response_, weights, rows, eta);
                    });
  }

 private:
  // The test rows alone may be too few to compare with each other. Their deviance is what they add
  // to that of the training rows (Verweij and van Houwelingen, 1993).
  void score_coupled(const Fold& fold, FoldFit& fit) const {
    Vector counts = fold.counts(Side::train);
    axpy(1, fold.counts(Side::test), counts);
    const Subset both = subset_of(fold.weights, std::move(counts));
    const Subset train = fold.rows(Side::train);
    const double tested = fold.rows(Side::test).share;
    for_whole_predictions(x_, response_, fit.path, [&](Index point, ConstBlock eta) {
      const Array slopes(eta.rows, eta.cols);
      const Array curvatures(eta.rows, eta.cols);
      const auto loss = [&](const Subset& rows) {
        return rows.share * response_.loss.evaluate({response_.y, rows.weights.values.data()}, eta,
                                                    {slopes, curvatures});
      };
      fit.errors[point] = 2 * (loss(both) - loss(train)) / tested;
    });
  }

  const Matrix& x_;
  Response response_;
  bool fit_intercept_;
  GlmModel whole_;
};

class ChunksLearner final : public Learner {
 public:
  ChunksLearner(std::vector<ChunkedRows> sets, bool fit_intercept)
      : sets_(std::move(sets)), fit_intercept_(fit_intercept), whole_(model_on(sets_.back())) {}

  // Every pass has all the workers to itself.
  bool is_concurrent() const override { return false; }
  Model* whole() override { return &whole_; }

  FoldFit fit(const Fold& fold, const PathSpec& spec, const Plan& plan) override {
    return {model_on(sets_[fold.index]).fit(spec, plan), {}};
  }

 private:
  GlmModel model_on(const ChunkedRows& rows) const {
    return {rows.x, rows.response, rows.weights, fit_intercept_, rows.chunks};
  }

  std::vector<ChunkedRows> sets_;
  bool fit_intercept_;
  GlmModel whole_;
};

}  // namespace

Path glm_path(const Matrix& x, const Response& response, const Weights& weights, bool fit_intercept,
              const PathSpec& spec, ConstBlock start, const Chunks* chunks) {
  GlmModel model(x, response, weights, fit_intercept, chunks);
  Plan plan = model.plan(spec);
  if (start.cols > 0) plan.start = model.coefs_from(start);
  Path path = model.fit(spec, plan);
  path.variances = model.columns().variance;
  return path;
}

double deviance(const Response& response, const Weights& weights, IndexSpan rows, Block eta) {
  const ChosenRows chosen(response, weights, rows);
  add_scaled(1, chosen.offsets, eta);
  const Array slopes(eta.rows, eta.cols);
  const Array curvatures(eta.rows, eta.cols);
  return 2 * response.loss.evaluate(chosen.responses(), eta, {slopes, curvatures});
}

void for_whole_predictions(const Matrix& x, const Response& response, const Path& path,
                           const std::function<void(Index, ConstBlock)>& visit) {
  const Index width = response.loss.predictors();
  const Indices rows = all_indices(x.rows());
  const Indices points = all_indices(std::ssize(path.points));
  for (Index first = 0; first < std::ssize(points); first += 2 * kLine) {
    const IndexSpan some =
        IndexSpan(points).subspan(first, std::min(2 * kLine, std::ssize(points) - first));
    const Array all(x.rows(), std::ssize(some) * width);
    for_predictions(x, rows, path, some, [&](IndexSpan panel, Index point, Block eta) {
      copy(eta, all.part(panel[0], (point - first) * width, eta.rows, width));
    });
    parallel_for(std::ssize(some), real(all.rows * all.cols) * cost::kLoss, [&](Index k) {
      const Block eta = all.columns(k * width, width);
      add_scaled(1, response.offsets, eta);
      visit(first + k, eta);
    });
  }
}

std::unique_ptr<Learner> glm_learner(const Matrix& x, const Response& response,
                                     const Weights& weights, bool fit_intercept) {
  return std::make_unique<GlmLearner>(x, response, weights, fit_intercept);
}

std::unique_ptr<Learner> chunks_learner(std::vector<ChunkedRows> sets, bool fit_intercept) {
  return std::make_unique<ChunksLearner>(std::move(sets), fit_intercept);
}

}  // namespace regfast
