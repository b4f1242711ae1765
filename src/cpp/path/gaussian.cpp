#include "path/gaussian.hpp"

#include <algorithm>

#include "core/run.hpp"
#include "linalg/normal_factor.hpp"
#include "path/predictions.hpp"
#include "quadratic/stacked.hpp"
#include "solver/refit_factor.hpp"
#include "solver/router.hpp"

namespace regfast {
namespace {

// A held-out error from moments must be this much of its terms, or too much of it is rounding.
constexpr double kLeastError = 1e-7;

// Calls visit(k, columns, coefs) on each target's part of a point.
template <class Visit>
void for_targets(const PathPoint& point, Index p, Visit visit) {
  Indices columns;
  for (Index k = 0, first = 0; k < std::ssize(point.intercepts);
       ++k, first += std::ssize(columns)) {
    columns.assign(point.support.begin() + first,
                   std::ranges::lower_bound(point.support, (k + 1) * p));
    for (Index& j : columns) j -= k * p;
    visit(k, columns, point.coefs.data() + first);
  }
}

// Changes the problem's form whenever the current one is unfit.
class GaussianTracker final : public Tracker {
 public:
  GaussianTracker(LeastSquares& problem, Indices targets, std::unique_ptr<Penalty> penalty,
                  Vector start)
      : problem_(problem),
        targets_(std::move(targets)),
        penalty_(std::move(penalty)),
        form_(problem.first_form()) {
    begin(std::move(start));
  }

  PathPoint solve(double alpha, Stopping stopping) override {
    while (true) {
      if (auto solution = stage_->solver.solve(alpha, stopping)) {
        if (form_ == Form::accurate && !problem_.sample().has_rows())
          check_by_moments(*solution, stopping.tolerance);
        return record(*solution);
      }
      form_ = form_ == Form::residual ? Form::gram : Form::accurate;
      begin(coefs());
    }
  }

  void reweight(std::unique_ptr<Penalty> penalty) override {
    stage_->solver.reweight(*penalty);
    penalty_ = std::move(penalty);
  }

  std::optional<PathPoint> refit(IndexSpan columns) override {
    auto fit = refit_factor_.solve(stage_->x, columns);
    if (!fit) return std::nullopt;
    const double loss = std::max(stage_->x.quadratic.loss() - fit->gain, 0.0);
    return record(std::move(fit->support), std::move(fit->coefs), {{.loss = loss}, 0});
  }

 private:
  // The solver on one form of the problem.
  struct Stage {
    Stage(std::unique_ptr<Quadratic> form, Penalty& penalty, Vector start, Index working_limit)
        : quadratic(std::move(form)),
          x(*quadratic, penalty, std::move(start)),
          solver(x, router, working_limit) {}

    std::unique_ptr<Quadratic> quadratic;
    Iterate x;
    Router router{x, Fidelity::exact};
    Solver solver;
  };

  Iterate& point() override { return stage_->x; }

  std::unique_ptr<Quadratic> quadratic(Form form) const {
    std::vector<std::unique_ptr<Quadratic>> each;
    each.reserve(targets_.size());
    for (const Index target : targets_) each.push_back(problem_.quadratic(form, target));
    return each.size() == 1 ? std::move(each[0]) : stacked(std::move(each));
  }

  void begin(Vector start) {
    checkpoint();
    stage_ = std::make_unique<Stage>(quadratic(form_), *penalty_, std::move(start),
                                     problem_.working_limit(form_) * std::ssize(targets_));
  }

  // A factor of the moments drops what they cannot resolve. That is harmless if their own slopes
  // show nothing left to gain, and the free columns are well conditioned.
  void check_by_moments(Solution& solution, double tolerance) {
    const auto gram = quadratic(Form::gram);
    Iterate x(*gram, *penalty_, coefs());
    x.alpha = stage_->x.alpha;
    const Indices all = all_indices(gram->size());
    x.refresh(all);
    solution.certificate.kkt = certify(x, all, tolerance, false).kkt;
    const auto is_at_rest = [&](Index j) {
      return KktTest{x.violation(j).amount, x.term(j).l1, x.floor(j)}.passes(tolerance);
    };

    Indices free = x.support();
    std::erase_if(free, [&](Index j) { return !x.is_free(j) || penalty_->norm_weight(j) > 0; });
    const Array block(std::ssize(free), std::ssize(free));
    Vector l2(block.cols);
    for (Index k = 0; k < block.cols; ++k) {
      gram->hessian(free).gather(free[k], free, block.column(k));
      l2[k] = x.term(free[k]).l2;
    }
    solution.is_unresolved = !std::ranges::all_of(all, is_at_rest) ||
                             !(NormalFactor(block, l2).error() <= kLargestGramError);
  }

  PathPoint record(const Solution& solution) const {
    const Iterate& x = stage_->x;
    Indices support = x.support();
    std::ranges::sort(support);
    Vector coefs(support.size());
    std::ranges::transform(support, coefs.begin(), [&](Index j) { return x.beta[j]; });
    return record(std::move(support), std::move(coefs), solution);
  }

  PathPoint record(Indices support, Vector values, const Solution& solution) const {
    const Iterate& x = stage_->x;
    PathPoint point{};
    point.alpha = x.alpha;
    point.support = std::move(support);
    point.coefs = std::move(values);
    point.intercepts.resize(targets_.size());
    for_targets(point, problem_.sample().x.cols(),
                [&](Index k, IndexSpan columns, const double* coefs) {
                  point.term_size += problem_.term_size(columns, coefs);
                  point.intercepts[k] = problem_.intercept(targets_[k], columns, coefs);
                });
    point.solution = solution;
    const double null_loss = square(x.quadratic.target_norm()) / 2;
    const bool is_null = null_loss == 0 || point.support.empty();
    point.deviance_ratio = is_null ? 0 : 1 - solution.certificate.loss / null_loss;
    return point;
  }

  LeastSquares& problem_;
  Indices targets_;
  std::unique_ptr<Penalty> penalty_;
  Form form_;
  std::unique_ptr<Stage> stage_;
  RefitFactor refit_factor_{problem_.sample().has_rows()};
};

class GaussianModel final : public Model {
 public:
  // Several targets share one penalty.
  GaussianModel(std::shared_ptr<LeastSquares> problem, Indices targets)
      : problem_(std::move(problem)), targets_(std::move(targets)) {}

  Index size() const override { return problem_->sample().x.cols() * std::ssize(targets_); }
  const Summary& columns() const override { return problem_->columns(); }

 private:
  Index freedom() const override {
    const Sample& sample = problem_->sample();
    const Index rows = sample.has_rows() ? sample.count_rows() : problem_->moments().rows;
    return rows - (problem_->has_intercept() ? 1 : 0);
  }
  std::unique_ptr<Penalty> penalty(const PenaltySpec& spec, double least_alpha) override {
    const Sample& sample = problem_->sample();
    require_no_underflow(sample.x, sample.weights, problem_->columns(), spec, least_alpha);
    Terms terms =
        spec.terms(sample.x, sample.weights, problem_->columns(), problem_->has_intercept());
    terms.resize(size());
    for (Index j = sample.x.cols(); j < size(); ++j) terms[j] = terms[j - sample.x.cols()];
    return make_penalty(spec, std::move(terms), sample.x.cols(), std::ssize(targets_));
  }
  std::unique_ptr<Tracker> track(std::unique_ptr<Penalty> penalty, Vector start,
                                 const Vector& /*alphas*/) override {
    return std::make_unique<GaussianTracker>(*problem_, targets_, std::move(penalty),
                                             std::move(start));
  }
  double target_scale() const override {
    double scale = 0;
    for (const Index target : targets_) scale = std::hypot(scale, problem_->target_norm(target));
    return scale;
  }

  std::shared_ptr<LeastSquares> problem_;
  Indices targets_;
};

std::unique_ptr<Model> model_of(const Sample& sample, bool fit_intercept, Index points,
                                std::unique_ptr<Moments> moments) {
  auto problem =
      moments ? std::make_shared<LeastSquares>(sample, fit_intercept, points, std::move(moments))
              : std::make_shared<LeastSquares>(sample, fit_intercept, points, Form::residual);
  return std::make_unique<GaussianModel>(std::move(problem), all_indices(sample.y.cols()));
}

// Summed over the targets.
Moments::Error error_of(const Moments& moments, const PathPoint& point) {
  checkpoint();
  Moments::Error total{};
  for_targets(point, moments.products.cols, [&](Index k, IndexSpan columns, const double* coefs) {
    const auto [value, terms] = moments.error_of(k, columns, coefs, point.intercepts[k]);
    total = {total.value + value, total.terms + terms};
  });
  return total;
}

// On tall data, one pass gathers the moments of the parts of a partition. Those of a training or
// test set are a sum over its parts, never a difference, so an outlier harms no set that lacks it.
class GaussianLearner final : public Learner {
 public:
  GaussianLearner(const Sample& sample, bool fit_intercept, Index folds, Index points)
      : sample_(sample),
        fit_intercept_(fit_intercept),
        points_(points),
        by_moments_(cheapest_form(sample, points * folds) == Form::gram) {}

  Index prepare(const Folds& folds, Index first) override {
    if (!by_moments_) {
      whole_ = model_of(sample_.weights, nullptr);
      return folds.size();
    }
    partition_ = std::make_unique<Partition>(folds, first);
    parts_.clear();
    parts_.resize(partition_->size());
    parallel_for(partition_->size(), sample_.x.gram_cost(), [&](Index part) {
      const Subset rows = subset_of(sample_.weights, partition_->indicator(part));
      if (rows.share > 0)
        parts_[part] = {std::make_unique<Moments>(with(rows.weights)), rows.share};
    });
    if (first == 0) {
      require_finite_unweighted_rows(sample_);
      whole_ = model_of(sample_.weights, merged(Vector(sample_.x.rows(), 1.0)));
    }
    return partition_->end();
  }

  Model* whole() override { return whole_.get(); }

  FoldFit fit(const Fold& fold, const PathSpec& spec, const Plan& plan) override {
    auto moments = by_moments_ ? merged(fold.counts(Side::train)) : nullptr;
    return {model_of(fold.rows(Side::train).weights, std::move(moments))->fit(spec, plan), {}};
  }

  void score(const Fold& fold, FoldFit& fit) override {
    const auto moments = by_moments_ ? merged(fold.counts(Side::test)) : nullptr;
    for (const PathPoint& point : fit.path.points) {
      const auto [error, terms] = moments ? error_of(*moments, point) : Moments::Error{};
      fit.errors.push_back(error > kLeastError * terms ? error : 0);
    }
    if (std::ranges::count(fit.errors, 0.0) > 0)
      fill_from_rows(fit.path, fold.rows(Side::test).weights, fit.errors);
  }

 private:
  struct Part {
    std::unique_ptr<Moments> moments;
    double share = 0;
  };

  Sample with(const Weights& weights) const { return {sample_.x, sample_.y, weights}; }

  std::unique_ptr<Model> model_of(const Weights& weights, std::unique_ptr<Moments> moments) const {
    return regfast::model_of(with(weights), fit_intercept_, points_, std::move(moments));
  }

  std::unique_ptr<Moments> merged(const Vector& counts) const {
    std::vector<Moments::Weighted> terms;
    for (Index part = 0; part < partition_->size(); ++part) {
      const double weight = counts[partition_->member(part)] * parts_[part].share;
      if (weight > 0) terms.push_back({parts_[part].moments.get(), weight});
    }
    return std::make_unique<Moments>(terms);
  }

  void fill_from_rows(const Path& path, const Weights& held_out, Vector& errors) const {
    const Indices rows = with(held_out).rows();
    Indices needed = all_indices(std::ssize(errors));
    std::erase_if(needed, [&](Index k) { return errors[k] != 0; });
    for_predictions(sample_.x, rows, path, needed, [&](IndexSpan panel, Index k, ConstBlock eta) {
      for (Index r = 0; r < std::ssize(panel); ++r) {
        for (Index t = 0; t < eta.cols; ++t)
          errors[k] += held_out.values[panel[r]] * square(sample_.y.at(panel[r], t) - eta(r, t));
      }
    });
  }

  Sample sample_;
  bool fit_intercept_;
  Index points_;
  bool by_moments_;
  std::unique_ptr<Model> whole_;
  std::unique_ptr<Partition> partition_;
  std::vector<Part> parts_;
};

// The same where the parts' moments are all there is.
class MomentsLearner final : public Learner {
 public:
  MomentsLearner(const Sample& no_rows, std::span<const Moments> parts, const Weights& weights,
                 bool fit_intercept, Index points)
      : no_rows_(no_rows),
        parts_(parts),
        fit_intercept_(fit_intercept),
        points_(points),
        whole_(model_on(weights)) {}

  Model* whole() override { return whole_.get(); }

  FoldFit fit(const Fold& fold, const PathSpec& spec, const Plan& plan) override {
    return {model_on(fold.rows(Side::train).weights)->fit(spec, plan), {}};
  }

  void score(const Fold& fold, FoldFit& fit) override {
    const auto moments = merge_parts(parts_, fold.rows(Side::test).weights);
    for (PathPoint& point : fit.path.points) {
      const auto [error, terms] = error_of(*moments, point);
      fit.errors.push_back(error);
      if (error < kLeastResolvedError * terms) point.solution.is_unresolved = true;
    }
  }

 private:
  std::unique_ptr<Model> model_on(const Weights& weights) const {
    auto moments = merge_parts(parts_, weights);
    const Sample sample{no_rows_.x, no_rows_.y, no_rows_.weights, moments.get()};
    return model_of(sample, fit_intercept_, points_, std::move(moments));
  }

  Sample no_rows_;
  std::span<const Moments> parts_;
  bool fit_intercept_;
  Index points_;
  std::unique_ptr<Model> whole_;
};

}  // namespace

std::vector<Path> gaussian_paths(const Sample& sample, bool fit_intercept, const PathSpec& spec,
                                 ConstBlock starts) {
  const Index points = spec.grid.size();
  const auto problem =
      std::make_shared<LeastSquares>(sample, fit_intercept, points, cheapest_form(sample, points));
  const Index together = spec.penalty.multi_task ? sample.y.cols() : 1;
  std::vector<Path> paths(sample.y.cols() / together);
  const double work = real(std::ssize(paths) * points) *
                      (sample.has_rows() ? sample.x.pass_cost() : square(real(sample.x.cols())));
  parallel_for(std::ssize(paths), work, [&](Index k) {
    const Indices targets = together > 1 ? all_indices(together) : Indices{k};
    GaussianModel model(problem, targets);
    Plan plan = model.plan(spec);
    if (starts.cols > 0) plan.start.clear();
    for (const Index target : IndexSpan(targets).first(starts.cols > 0 ? together : 0))
      plan.start.insert(plan.start.end(), starts.column(target),
                        starts.column(target) + starts.rows);
    paths[k] = model.fit(spec, plan);
  });
  paths[0].variances = problem->columns().variance;
  return paths;
}

std::unique_ptr<Learner> gaussian_learner(const Sample& sample, bool fit_intercept, Index folds,
                                          Index points) {
  return std::make_unique<GaussianLearner>(sample, fit_intercept, folds, points);
}

std::unique_ptr<Learner> moments_learner(const Sample& no_rows, std::span<const Moments> parts,
                                         const Weights& weights, bool fit_intercept, Index points) {
  return std::make_unique<MomentsLearner>(no_rows, parts, weights, fit_intercept, points);
}

std::unique_ptr<Moments> merge_parts(std::span<const Moments> parts, const Weights& weights) {
  std::vector<Moments::Weighted> terms;
  for (const Index k : weights.positive_rows()) terms.push_back({&parts[k], weights.values[k]});
  return std::make_unique<Moments>(terms);
}

}  // namespace regfast
