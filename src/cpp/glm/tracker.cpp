#include "glm/tracker.hpp"

#include <algorithm>

#include "core/cost.hpp"
#include "core/run.hpp"
#include "glm/coupled.hpp"
#include "glm/gauge.hpp"
#include "glm/lookahead.hpp"
#include "glm/newton.hpp"
#include "glm/row_expansion.hpp"
#include "glm/row_space.hpp"
#include "glm/separation.hpp"
#include "linalg/products.hpp"
#include "penalty/separable.hpp"

namespace regfast {
namespace {

// Without the Hessian, each move of a coefficient costs a product with the curvature. So it is
// weighed against sweeps over a quarter of the columns, if it is no larger than X.
bool keeps_coupled_hessian(const Glm& glm, Index alphas) {
  if (glm.predictors > 1 || glm.x.cols() * glm.x.cols() > glm.x.entries()) return false;
  const double size = real(glm.size());
  const double rows = real(glm.rows());
  const double sweep = glm.x.pass_cost() + size / 4 * rows * cost::kLoss;
  return coupled_hessian_cost(glm) < tuning::dearest_hessian(alphas, rows / size) * sweep;
}

bool keeps_hessian(const Glm& glm, bool is_smooth, Index alphas) {
  if (!glm.loss().is_row_wise()) return keeps_coupled_hessian(glm, alphas);
  const Matrix& x = glm.x;
  const double size = real(glm.size());
  const double classes = real(glm.predictors);
  const double building =
      (classes + 1) / 2 * x.gram_cost() + size * size * size / 3 * cost::kBlocked / classes;
  if (building < cost::kThread / 4 && (is_smooth || x.cols() <= x.rows())) return true;
  if (x.cols() > x.rows()) return false;
  // Otherwise chosen columns would be copied, which for tall X is the larger expense of memory.
  const bool saves_copies =
      !is_smooth && !x.has_contiguous_columns() && real(x.rows() * x.cols()) > 4 * size * size;
  return saves_copies ||
         building < tuning::dearest_hessian(alphas, real(x.rows()) / size) * x.pass_cost();
}

// Intercepts that fit the responses without any column, but for these offsets.
Vector null_intercepts(const Glm& glm, ConstBlock offsets) {
  if (!glm.fit_intercept) return {};
  if (!glm.has_free_intercept()) return {0.0};
  Vector intercepts = glm.loss().constant_fit(glm.responses());
  for (Index k = 0; k < glm.predictors; ++k) {
    if (std::isinf(intercepts[k]))
      intercepts[k] = std::copysign(glm.loss().certainty(), intercepts[k]);
    if (offsets.cols > 0)
      intercepts[k] -= glm.loss().typical_offset(glm.responses(), offsets.column(k));
  }
  return intercepts;
}

Vector null_intercepts(const Glm& glm) { return null_intercepts(glm, glm.response.offsets); }

Evaluation null_evaluation(const Glm& glm) {
  const Vector intercepts = null_intercepts(glm);
  Array constants(glm.rows(), glm.predictors, 0.0);
  for (Index k = 0; k < std::ssize(intercepts); ++k)
    std::fill_n(constants.column(k), glm.rows(), intercepts[k]);
  checkpoint();
  return glm.evaluate(std::move(constants));
}

NewtonSums null_sums(const Glm& glm) {
  Vector coefs(glm.size(), 0.0);
  std::ranges::copy(null_intercepts(glm), coefs.begin() + glm.first_intercept());
  return glm.chunks->sums(coefs, Vector(glm.size(), 0.0));
}

std::unique_ptr<Expansion> expansion_of(const Glm& glm, bool is_smooth, Index alphas) {
  if (glm.chunks != nullptr) return chunked_expansion(glm, null_sums(glm), null_intercepts(glm));
  const auto make = keeps_hessian(glm, is_smooth, alphas) ? gram_expansion : residual_expansion;
  return make(glm, null_evaluation(glm), null_intercepts(glm));
}

// The least penalised point. Where bounds exclude zero, its columns are to the intercepts as
// offsets.
Vector resting_point(const Glm& glm, const Terms& penalty) {
  Vector coefs(glm.size(), 0.0);
  std::transform(penalty.begin(), penalty.begin() + glm.first_intercept(), coefs.begin(),
                 std::mem_fn(&Term::rest));
  Array offsets;
  if (glm.chunks == nullptr && std::ranges::count(coefs, 0.0) < glm.size()) {
    offsets = glm.predict(coefs.data());
    add_scaled(1, glm.response.offsets, offsets);
  }
  std::ranges::copy(null_intercepts(glm, offsets.cols > 0 ? offsets : glm.response.offsets),
                    coefs.begin() + glm.first_intercept());
  centre_gauge(glm, coefs.data(), [&](Index j) { return penalty[j].is_smooth(); });
  return coefs;
}

class GlmTracker final : public Tracker {
 public:
  GlmTracker(const Glm& glm, std::unique_ptr<Penalty> penalty, Vector start, double null_loss,
             Vector alphas)
      : glm_(glm),
        null_loss_(null_loss),
        penalty_(std::move(penalty)),
        expected_(std::move(alphas)),
        model_(expansion_of(glm, is_smooth_problem(glm, *penalty_), std::ssize(expected_))),
        x_(*model_, *penalty_, resting_point(glm, penalty_->terms())),
        newton_(x_, *model_),
        solver_(x_, newton_, glm.size()),
        is_cold_(std::ranges::all_of(x_.support(),
                                     [&](Index j) { return j >= glm.first_intercept(); })) {
    if (std::ranges::count(start, 0.0) < std::ssize(start)) {
      start_ = std::move(start);
      centre_gauge(glm, start_.data(), [&](Index j) { return penalty_->terms()[j].is_smooth(); });
      is_cold_ = false;
    }
    consider_row_space();
  }

  PathPoint solve(double alpha, Stopping stopping) override {
    const bool was_foreseen = look_ahead(alpha, stopping);
    if (!start_.empty()) solver_.suggest(std::exchange(start_, {}), alpha);
    if (row_space_ && alpha > 0) {
      if (const Vector beta = row_space_->solve(alpha, stopping); !beta.empty())
        solver_.suggest(beta, alpha);
    }
    const auto cone = new_cone(alpha);
    Drift& drift = newton_.drift();
    if (cone) drift.declare(lone_separators(glm_, *cone));
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): Newton never gives up, and this throws
    Solution solution = solver_.solve(alpha, stopping).value();
    // Newton's method sees a drift only from a start at which the rows still have slopes.
    if (cone && !drift.is_unbounded() && !(is_cold_ && alpha == 0) && model_->has_saturated_rows())
      drift.declare(joint_separators(glm_, *cone));
    is_cold_ = false;
    solution.iterations += was_foreseen ? 1 : 0;
    solution.separators = drift.separators();
    if (!expected_.empty()) plan_ahead(stopping);
    return record(std::move(solution));
  }

  void reweight(std::unique_ptr<Penalty> penalty) override {
    solver_.reweight(*penalty);
    penalty_ = std::move(penalty);
    was_penalised_.reset();
    lookahead_.reset();
    expected_.clear();
    consider_row_space();
  }

  Indices drifting_columns() {
    solver_.solve(0, {.tolerance = 1e-4, .most_iterations = 100, .quits_if_unbounded = true});
    return newton_.drift().separators();
  }

 private:
  Iterate& point() override { return x_; }

  // Sets up a Lookahead for the rest of the path, from the solution at its first alpha.
  void plan_ahead(Stopping stopping) {
    Vector alphas = std::exchange(expected_, {});
    std::erase(alphas, 0.0);
    if (std::ssize(alphas) <= tuning::kLeastLookahead || row_space_) return;
    alphas.erase(alphas.begin());
    const Setting setting{x_, *model_, newton_, stopping};
    auto corrector =
        model_->as_matrix_free() != nullptr ? lbfgs_corrector(setting) : chord_corrector(setting);
    if (corrector) lookahead_.emplace(x_, *model_, std::move(corrector), std::move(alphas));
  }

  // Puts the iterate where the Lookahead has got to, if there is one.
  bool look_ahead(double alpha, Stopping stopping) {
    if (lookahead_ && (newton_.drift().is_unbounded() || !lookahead_->expects(alpha)))
      lookahead_.reset();
    if (!lookahead_) return false;
    const auto point = lookahead_->take();
    newton_.place(alpha, point->coefs, point->sums, stopping);
    solver_.resume();
    return true;
  }

  void consider_row_space() {
    const bool repays = newton_.wants_all_columns() && RowSpace::repays(glm_);
    row_space_ = repays ? std::make_unique<RowSpace>(glm_, penalty_->terms()) : nullptr;
  }

  // The recession cone, where it differs from the last alpha's and the rows are at hand.
  std::optional<Terms> new_cone(double alpha) {
    const bool is_new = std::exchange(was_penalised_, alpha > 0) != (alpha > 0);
    if (!is_new || glm_.chunks != nullptr || newton_.drift().is_unbounded()) return {};
    return recession_cone(glm_, penalty_->even_terms(), alpha);
  }

  // In the user's terms: about zero and not the origins, and with the gauge centred.
  PathPoint record(Solution solution) const {
    const Index p = glm_.x.cols();
    Vector centred;
    const bool has_smooth_columns =
        x_.alpha == 0 || std::ssize(penalty_->unscreened()) > glm_.size() - glm_.first_intercept();
    if (glm_.loss().has_gauge() && has_smooth_columns) {
      centred = x_.beta;
      centre_gauge(glm_, centred.data(),
                   [&](Index j) { return penalty_->even_terms()[j].scaled(x_.alpha).is_smooth(); });
    }
    const Vector& beta = centred.empty() ? x_.beta : centred;
    PathPoint point{};
    point.alpha = x_.alpha;
    point.support = centred.empty() ? x_.support() : all_indices(glm_.size());
    std::erase_if(point.support,
                  [&](Index j) { return j >= glm_.first_intercept() || beta[j] == 0; });
    point.support.shrink_to_fit();
    if (!std::ranges::is_sorted(point.support)) std::ranges::sort(point.support);
    point.intercepts.assign(glm_.predictors, 0.0);
    std::copy(beta.begin() + glm_.first_intercept(), beta.end(), point.intercepts.begin());
    for (const Index j : point.support) {
      point.coefs.push_back(beta[j]);
      point.intercepts[j / p] -= glm_.origin()[j % p] * beta[j];
      point.term_size += std::abs(beta[j]) * std::sqrt(glm_.columns.mean_square(j % p));
    }
    if (glm_.loss().has_gauge()) {
      const double mean =
          std::reduce(point.intercepts.begin(), point.intercepts.end()) / real(glm_.predictors);
      for (double& intercept : point.intercepts) intercept -= mean;
    }
    point.deviance_ratio =
        null_loss_ > 0 && !point.support.empty() ? 1 - solution.certificate.loss / null_loss_ : 0;
    point.solution = std::move(solution);
    return point;
  }

  const Glm& glm_;
  double null_loss_;
  std::unique_ptr<Penalty> penalty_;
  Vector expected_;  // the alphas of the path, until the first is solved
  std::unique_ptr<Expansion> model_;
  Iterate x_;
  Newton newton_;
  Solver solver_;
  std::unique_ptr<RowSpace> row_space_;
  std::optional<Lookahead> lookahead_;
  Vector start_;  // only a suggestion, for it may be worse than no coefficients
  bool is_cold_;  // whether the next solve starts from no coefficients at all
  std::optional<bool> was_penalised_;
};

}  // namespace

double null_loss(const Glm& glm) {
  return glm.chunks != nullptr ? null_sums(glm).loss : null_evaluation(glm).loss;
}

Indices drifting_columns(const Glm& glm, const Terms& cone) {
  return GlmTracker(glm, std::make_unique<SeparablePenalty>(cone), {}, 0, {}).drifting_columns();
}

std::unique_ptr<Tracker> glm_tracker(const Glm& glm, std::unique_ptr<Penalty> penalty, Vector start,
                                     double null_loss, Vector alphas) {
  return std::make_unique<GlmTracker>(glm, std::move(penalty), std::move(start), null_loss,
                                      std::move(alphas));
}

}  // namespace regfast
