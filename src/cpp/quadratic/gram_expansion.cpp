// The expansion of a tall GLM. It keeps the whole Hessian, so a Newton step reads X twice: for the
// slopes at the centre, and for the change in the linear predictors.
#include <algorithm>
#include <utility>

#include "core/cost.hpp"
#include "core/run.hpp"
#include "linalg/kernels.hpp"
#include "quadratic/expansion.hpp"
#include "quadratic/gram_form.hpp"

namespace regfast {
namespace {

class GramExpansion final : public Expansion {
 public:
  GramExpansion(const Glm& glm, Evaluation null, Vector intercepts)
      : Expansion(glm, std::move(null), std::move(intercepts)),
        hessian_(size(), size(), 0.0),
        model_(hessian_, Vector(size(), 0.0), 0) {}

  void move(Index j, double step) override { model().move(j, step); }
  std::span<double> state() override { return model().state(); }
  double loss() override { return centre_loss() - model().gain(); }
  double slope(Index j) override { return model().slope(j); }
  void slopes(IndexSpan columns, double* out) override { model().slopes(columns, out); }
  const Vector& all_slopes() override { return model().all_slopes(); }
  HessianView hessian(IndexSpan columns) override { return model_.hessian(columns); }

  bool is_dense() const override { return true; }
  bool is_complete() const override { return true; }
  double update_cost(Index j) const override { return model_.update_cost(j); }
  double hessian_cost(IndexSpan /*columns*/) const override { return 0; }

  double renewal_cost(IndexSpan /*working*/) const override {
    const Matrix& x = glm().x;
    return real(glm().predictors + 1) / 2 * x.gram_cost() /
           (x.pass_cost() + real(x.rows()) * cost::kLoss);
  }

 private:
  // The quadratic in the move from the centre.
  GramForm& model() {
    if (!std::exchange(has_slopes_, true))
      glm().correlate(centre().slopes, model_.moments().data());
    return model_;
  }

  void on_jump(bool is_new_centre) override {
    has_slopes_ = has_slopes_ && !is_new_centre;
    model_.set(moved(), moves().data());
  }

  void on_focus(IndexSpan /*working*/, bool is_new) override {
    if (!is_new) return;
    const Index classes = glm().predictors;
    parallel_for(classes * classes, real(classes * classes) * glm().x.gram_cost(), [&](Index pair) {
      const Index k = pair / classes;
      const Index l = pair % classes;
      if (l > k) return;
      const Array gram = glm().gram(row_hessians().entries(k, l).data());
      for (Index c = 0; c < gram.cols; ++c) {
        for (Index r = 0; r < gram.rows; ++r) {
          const Index i = glm().coefficient(r, k);
          const Index j = glm().coefficient(c, l);
          hessian_(i, j) = hessian_(j, i) = k == l ? gram(r, c) : -gram(r, c);
        }
      }
    });
    for (Index j = 0; j < size(); ++j) set_curvature(j, hessian_(j, j));
  }

  Array hessian_;
  GramForm model_;
  bool has_slopes_ = false;
};

}  // namespace

std::unique_ptr<Expansion> gram_expansion(const Glm& glm, Evaluation null, Vector intercepts) {
  return std::make_unique<GramExpansion>(glm, std::move(null), std::move(intercepts));
}

}  // namespace regfast
