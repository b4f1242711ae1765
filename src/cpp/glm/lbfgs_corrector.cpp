// L-BFGS for each alpha of the window, under an L2 penalty on sparse X.
//
// A pass with four vectors takes little longer than with one. That is worth more than a start from
// the last alpha's solution, which saves a fifth of the iterations.
#include <algorithm>

#include "glm/lookahead.hpp"

namespace regfast {
namespace {

Index width_for(const Glm& glm) {
  const Index held = 2 * tuning::secants(glm.x.entries() / glm.size()) + 8;
  const double room = std::max(tuning::kLookaheadRoom, real(glm.x.entries()));
  return std::min(tuning::kSparseLbfgsVectors / glm.predictors,
                  static_cast<Index>(room / real(held * glm.size())));
}

class LbfgsStage final : public Stage {
 public:
  // Until its own KKT scales are read it has those of the stage before, which are seldom smaller.
  LbfgsStage(double alpha, std::shared_ptr<const Point> start, const Setting& setting,
             Lbfgs earlier)
      : Stage(alpha, std::move(start)), setting_(setting), lbfgs_(std::move(earlier)) {
    lbfgs_.set_penalty(setting.x.penalty().terms(), alpha);
    slopes_ = lbfgs_.objective_slopes(best->coefs, best->sums.slopes);
  }

  const Lbfgs& lbfgs() const { return lbfgs_; }
  double penalty(const Vector& coefs) const override { return lbfgs_.penalty(coefs); }

  void learn(const Point& point) override {
    trial_slopes_ = lbfgs_.objective_slopes(point.coefs, point.sums.slopes);
    lbfgs_.secants().remember(difference(point.coefs, best->coefs),
                              difference(slopes_, trial_slopes_));
  }

  double measure() override {
    std::swap(slopes_, trial_slopes_);
    if (const double worst = lbfgs_.violation(slopes_); worst > 1) return worst;
    setting_.place(alpha, *best);
    lbfgs_.tolerate(setting_.x, tuning::kQuasiNewtonAim * setting_.stopping.tolerance);
    return lbfgs_.violation(slopes_);
  }

  Vector propose() override {
    Vector coefs = lbfgs_.direction(slopes_, best->sums.curvatures);
    axpy(1, best->coefs, coefs);
    return coefs;
  }

 private:
  const Setting& setting_;
  Lbfgs lbfgs_;
  Vector slopes_;  // of the objective, at the best point
  Vector trial_slopes_;
};

class LbfgsCorrector final : public Corrector {
 public:
  explicit LbfgsCorrector(const Setting& setting) : setting_(setting) {}

  Index width() const override { return width_for(setting_.model.glm()); }
  Index most_trials() const override {
    return tuning::kGradientsPerStep * setting_.newton.most_steps();
  }
  bool prepare(std::span<Stage* const> /*open*/) override { return true; }

  std::unique_ptr<Stage> enter(double alpha, std::shared_ptr<const Point> start) override {
    auto stage = std::make_unique<LbfgsStage>(alpha, std::move(start), setting_,
                                              last_ != nullptr ? last_->lbfgs() : first());
    last_ = stage.get();
    return stage;
  }

 private:
  Lbfgs first() const {
    Lbfgs lbfgs(setting_.model.glm(), square(setting_.model.target_norm()));
    lbfgs.tolerate(setting_.x, setting_.stopping.tolerance);
    return lbfgs;
  }

  Setting setting_;
  const LbfgsStage* last_ = nullptr;  // The Lookahead keeps it until the next has entered.
};

}  // namespace

std::unique_ptr<Corrector> lbfgs_corrector(const Setting& setting) {
  const Glm& glm = setting.model.glm();
  if (glm.x.is_dense() || !setting.newton.suits_quasi_newton() || width_for(glm) < 2)
    return nullptr;
  return std::make_unique<LbfgsCorrector>(setting);
}

}  // namespace regfast
