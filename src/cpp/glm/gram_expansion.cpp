// The expansions of a tall GLM, which keep the whole Hessian.
#include <optional>

#include "core/cost.hpp"
#include "core/run.hpp"
#include "core/trace.hpp"
#include "glm/coupled.hpp"
#include "glm/row_expansion.hpp"
#include "linalg/kernels.hpp"
#include "linalg/products.hpp"
#include "linalg/refined_factor.hpp"
#include "quadratic/gram_form.hpp"

namespace regfast {
namespace {

Trace gram_expansions("whole Hessian");
Trace chunk_passes("passes over chunks");

// Answers the solver from a Gram form in the move d from the centre: slopes are g - H d.
//
// Once the solver has needed more accuracy than H has, a refined factor of H is kept. Each `set`
// then rebases the form at that point: its slopes and its gain there come from the factor, and H
// serves only for the small moves that follow.
template <class Base>
class WholeHessian : public Base {
 public:
  using Base::Base;

  void move(Index j, double step) override { model().move(j, step); }
  std::span<double> state() override { return model().state(); }
  double loss() override {
    const double gain = model().gain();
    return this->centre_loss() - base_gain_ - gain;
  }
  double slope(Index j) override { return model().slope(j); }
  double centre_slope(Index j) override { return centre_slopes()[j]; }
  void slopes(IndexSpan columns, double* out) override { model().slopes(columns, out); }
  const Vector& all_slopes() override { return model().all_slopes(); }
  HessianView hessian(IndexSpan columns) override { return model_.hessian(columns); }

  double hessian_product(IndexSpan columns, const double* z, double* out) override {
    if (!factor_) {
      factor_.emplace(copy_of(hessian_), [&](ConstBlock v) { return products_by_rows(v); });
    }
    const Vector product = factor_->times(this->scattered(columns, z));
    std::ranges::transform(columns, out, [&](Index j) { return product[j]; });
    return dot(z, out, std::ssize(columns));
  }

  bool affords_factor() const override { return true; }
  double update_cost(Index j) const override { return model_.update_cost(j); }
  double hessian_cost(IndexSpan /*columns*/) const override { return 0; }

 protected:
  void note_jump(bool is_new_centre) {
    has_slopes_ = has_slopes_ && !is_new_centre;
    has_jumped_ = true;
  }

  template <class Fill>
  void renew(Fill fill) {
    factor_.reset();
    fill(hessian_);
    for (Index j = 0; j < this->size(); ++j) this->renew_curvature(j, hessian_(j, j));
  }

 private:
  virtual void write_centre_slopes(double* out) = 0;
  virtual Array products_by_rows(ConstBlock v) = 0;

  const Vector& centre_slopes() {
    if (!std::exchange(has_slopes_, true)) write_centre_slopes(slopes_.data());
    return slopes_;
  }

  // The form, brought up to the last `set`.
  GramForm& model() {
    if (!std::exchange(has_jumped_, false)) return model_;
    Vector& start = model_.correlations() = centre_slopes();
    base_gain_ = 0;
    if (factor_) {
      const Vector move = this->whole_move();
      axpy(-1, factor_->times(move).data(), this->size(), start.data());
      for (const Index j : this->moved()) base_gain_ += move[j] * (slopes_[j] + start[j]) / 2;
      model_.set({}, nullptr);
    } else {
      model_.set(this->moved(), this->moves().data());
    }
    return model_;
  }

  Array hessian_{this->size(), this->size(), 0.0};
  GramForm model_{hessian_, Vector(this->size(), 0.0), 0};
  std::optional<RefinedFactor> factor_;
  Vector slopes_ = Vector(this->size());  // at the centre
  double base_gain_ = 0;                  // from the centre to where the form is based
  bool has_slopes_ = false;
  bool has_jumped_ = true;
};

// A Newton step reads X twice: for the slopes at the centre, and for the change in the predictors.
class GramExpansion final : public WholeHessian<RowExpansion> {
 public:
  using WholeHessian::WholeHessian;

  double renewal_cost(IndexSpan /*working*/) const override {
    const Matrix& x = glm().x;
    const double building = glm().loss().is_row_wise()
                                ? real(glm().predictors + 1) / 2 * x.gram_cost()
                                : coupled_hessian_cost(glm());
    return building / (x.pass_cost() + real(x.rows()) * cost::kLoss);
  }
  // Once there is a Hessian, a few steps on it follow a path.
  double quasi_newton_passes() const override {
    const double renewal = renewal_cost({});
    const bool is_dear = renewal > tuning::dear_renewal(glm().x.is_dense()) &&
                         renewal * glm().x.pass_cost() > tuning::kQuasiNewtonSetup;
    return is_dear && !has_curvature() ? tuning::kTypicalNewtonSteps * (2 + renewal) : 0;
  }
  double aim() const override {
    return glm().x.pass_cost() < tuning::kCheapPass ? tuning::kCloseAim : Expansion::aim();
  }

 protected:
  void on_jump(bool is_new_centre) override {
    RowExpansion::on_jump(is_new_centre);
    note_jump(is_new_centre);
  }

  void on_prepare(IndexSpan working, bool is_new) override {
    RowExpansion::on_prepare(working, is_new);
    if (!is_new) return;
    renew([&](Block hessian) {
      const RowCurvature* by_row = row_curvature().by_row();
      by_row != nullptr ? glm().hessian(*by_row, hessian)
                        : coupled_hessian(glm(), row_curvature(), hessian);
    });
  }

 private:
  void write_centre_slopes(double* out) override { correlate_centre(out); }

  Array products_by_rows(ConstBlock v) override { return glm().hessian_times(row_curvature(), v); }
};

// Reading the chunks is the dear part, so each trial brings all that the next step will need.
class ChunkedExpansion final : public WholeHessian<Expansion> {
 public:
  ChunkedExpansion(const Glm& glm, NewtonSums null, Vector intercepts)
      : WholeHessian(glm, totals_of(glm, null), std::move(intercepts)), centre_(std::move(null)) {}

  double try_step(double fraction) override {
    if (fraction == 0 || moved().empty()) {
      trial_.reset();
    } else if (fraction != fraction_) {
      const Vector move = whole_move();
      Vector coefs = whole_centre();
      axpy(fraction, move.data(), size(), coefs.data());
      chunk_passes.count();
      trial_ = glm().chunks->sums(coefs, move);
      step_size_ = trial_->step_size;
    }
    fraction_ = fraction;
    return trial_ ? trial_->loss : centre_.loss;
  }

  double step_size() override {
    if (!step_size_) try_step(1);
    return step_size_.value_or(0);
  }

  void foretell(const Sums& sums) override { trial_ = NewtonSums{sums, {}}; }
  Sums centre_sums() override { return static_cast<const Sums&>(centre_); }

  double renewal_cost(IndexSpan /*working*/) const override { return 0; }
  double aim() const override { return tuning::kCloseAim; }

 protected:
  void on_jump(bool is_new_centre) override {
    fraction_ = 0;
    step_size_.reset();
    note_jump(is_new_centre);
  }

  void on_prepare(IndexSpan /*working*/, bool is_new) override {
    if (!is_new) return;
    if (centre_.hessian.cols == 0) {
      chunk_passes.count();
      centre_.hessian = glm().chunks->sums(whole_centre(), Vector(size(), 0.0)).hessian;
    }
    renew([&](Block hessian) { copy(centre_.hessian, hessian); });
  }

 private:
  void write_centre_slopes(double* out) override { std::ranges::copy(centre_.slopes, out); }
  Array products_by_rows(ConstBlock v) override {
    return glm().chunks->hessian_times(whole_centre(), v);
  }

  LossAndCurvature keep_trial() override {
    if (trial_) centre_ = std::move(*trial_);
    trial_.reset();
    if (centre_.hessian.cols > 0) outdate();
    return totals_of(glm(), centre_);
  }

  NewtonSums centre_;                // without a Hessian, if it was foretold
  std::optional<NewtonSums> trial_;  // unless it was at the centre
  double fraction_ = 0;              // of the current move, that was last tried
  std::optional<double> step_size_;
};

}  // namespace

std::unique_ptr<Expansion> gram_expansion(const Glm& glm, Evaluation null, Vector intercepts) {
  gram_expansions.count();
  return std::make_unique<GramExpansion>(glm, std::move(null), std::move(intercepts));
}

std::unique_ptr<Expansion> chunked_expansion(const Glm& glm, NewtonSums null, Vector intercepts) {
  return std::make_unique<ChunkedExpansion>(glm, std::move(null), std::move(intercepts));
}

}  // namespace regfast
