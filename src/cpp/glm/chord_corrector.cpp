// The chord method: proximal Newton steps on one Hessian that all alphas of the window share.
//
// Each alpha scales it by its own total curvature, and corrects it by its own secants. Its first
// step starts from the line through two earlier points and their slopes, which has the true
// curvature along the path.
#include <algorithm>
#include <cmath>
#include <map>

#include "glm/lookahead.hpp"

namespace regfast {
namespace {

namespace chord = tuning::chord;

// A total curvature that has changed by more than this is as likely to be rounding.
constexpr double kWidestScale = 1e6;

double total_curvature(const Point& point) {
  return sum(point.sums.curvatures.data(), std::ssize(point.sums.curvatures));
}

// What the stages share.
struct Chord : Setting {
  double tolerance;
  Indices all;
  double curvature = 0;  // the rows' total, where the Hessian was taken

  // The minimum of the expansion about a point. Scaling its slopes and penalty down is the same as
  // scaling the Hessian up.
  const Vector& step_from(double alpha, Point centre) const {
    const double scale =
        std::clamp(total_curvature(centre) / curvature, 1 / kWidestScale, kWidestScale);
    for (double& slope : centre.sums.slopes) slope /= scale;
    place(alpha / scale, centre);
    newton.minimise_expansion(std::clamp(chord::kForcing * newton.violation(), tolerance / 4,
                                         std::max(chord::kLoosestStep, tolerance)));
    return x.beta;
  }
};

class ChordStage final : public Stage {
 public:
  ChordStage(double alpha, std::shared_ptr<const Point> start, const Chord& chord, Point guess)
      : Stage(alpha, std::move(start)), chord_(chord), guess_(std::move(guess)) {}

  double penalty(const Vector& coefs) const override {
    return chord_.x.penalty().value(alpha, chord_.all, coefs.data());
  }

  // The local terms of a block penalty move with the point, so it gets no secants.
  void learn(const Point& point) override {
    if (chord_.x.penalty().separable() == nullptr) return;
    Vector move = difference(point.coefs, best->coefs);
    Vector fall = difference(best->sums.slopes, point.sums.slopes);
    for (const Index j : chord_.all) fall[j] += term(j).l2 * move[j];
    secants_.remember(std::move(move), std::move(fall));
  }

  double measure() override {
    chord_.place(alpha, *best);
    return chord_.newton.violation() / chord_.tolerance;
  }

  // Only the plain step is sure to lead downhill.
  Vector propose() override {
    if (trials == 0) return chord_.step_from(alpha, std::move(guess_));
    if (rejections > 0 && (trials == 1 || rejections > 1)) secants_.clear();
    return secants_.all().empty() ? chord_.step_from(alpha, *best) : corrected_step();
  }

 private:
  Term term(Index j) const { return chord_.x.penalty().terms()[j].scaled(alpha); }

  // The two loops of L-BFGS, with a proximal step in place of the initial Hessian. That step alone
  // decides which coefficients are free, and their signs. The first loop moves its centre by
  // sum_k a_k move_k, where the secants say that the slopes have fallen by sum_k a_k fall_k.
  Vector corrected_step() const {
    const Vector& start = best->coefs;
    Vector steepest(start.size());
    for (const Index j : chord_.all) {
      const Violation violation = term(j).violation(start[j], best->sums.slopes[j]);
      steepest[j] = violation.direction * std::max(violation.amount, 0.0);
    }
    const Vector weights = secants_.reduce(steepest);
    Point centre = *best;
    for (Index k = 0; k < std::ssize(weights); ++k) {
      axpy(weights[k], secants_.all()[k].move, centre.coefs);
      axpy(-weights[k], secants_.all()[k].fall, centre.sums.slopes);
    }
    for (const Index j : chord_.all)
      centre.sums.slopes[j] += term(j).l2 * (centre.coefs[j] - start[j]);

    Vector coefs = chord_.step_from(alpha, centre);
    Vector step = difference(coefs, centre.coefs);
    secants_.expand(weights, step);
    for (const Index j : chord_.all) {
      if (term(j).is_free(coefs[j])) coefs[j] = term(j).piece(coefs[j], 0).clip(start[j] + step[j]);
    }
    return coefs;
  }

  const Chord& chord_;
  Point guess_;
  Secants secants_{chord::kSecants};
};

class ChordCorrector final : public Corrector {
 public:
  explicit ChordCorrector(const Setting& setting)
      : chord_{setting, setting.stopping.tolerance * setting.model.aim(),
               all_indices(setting.model.size())},
        glm_(setting.model.glm()) {
    setting.x.penalty().complete_blocks(chord_.all);
  }

  Index width() const override {
    if (glm_.chunks != nullptr) return chord::kAlphasOnChunks;
    const Index dense =
        glm_.x.entries() > cost::kCachedEntries ? chord::kVectors : chord::kVectors / 2;
    return std::max<Index>(2, (glm_.x.is_dense() ? dense : kLine) / glm_.predictors);
  }
  Index most_trials() const override {
    return std::min(chord::kMostTrials, chord_.newton.most_steps());
  }

  std::unique_ptr<Stage> enter(double alpha, std::shared_ptr<const Point> start) override {
    Point guess = line_.size() < 2 ? *start : extrapolated(alpha);
    return std::make_unique<ChordStage>(alpha, std::move(start), chord_, std::move(guess));
  }

  // A stage that is stuck gets a Hessian of its own. Otherwise it is taken where the window is
  // heading.
  bool prepare(std::span<Stage* const> open) override {
    const double rate = (*std::ranges::max_element(open, {}, &Stage::rate))->rate;
    waste_ += rate > chord::kSlowRate ? std::min(rate, chord::kWorstRate) : 0;
    if (open[0]->trials == most_trials() / 2) {
      renew_hessian(*open[0]);
    } else if (chord_.curvature == 0 || waste_ >= chord::kPatience * hessian_passes()) {
      renew_hessian(*open[(open.size() - 1) * 2 / 3]);
    }
    return false;
  }

  void review(std::span<Stage* const> tried) override {
    for (const Stage* stage : tried) {
      if (stage->violation < kInfinity) line_[stage->alpha] = stage->best;
    }
    while (line_.size() > 2) line_.erase(std::prev(line_.end()));
  }

 private:
  Point extrapolated(double alpha) const {
    const auto& [near_alpha, near] = *line_.begin();
    const auto& [far_alpha, far] = *line_.rbegin();
    const double reach = std::min(std::log(near_alpha / alpha) / std::log(far_alpha / near_alpha),
                                  2 * real(width()));
    Point point = *near;
    axpy(reach, difference(near->coefs, far->coefs), point.coefs);
    axpy(reach, difference(near->sums.slopes, far->sums.slopes), point.sums.slopes);
    return point;
  }

  // The cost of the Hessian, with the evaluation that it needs, over that of a pass.
  double hessian_passes() const {
    if (glm_.chunks != nullptr) return 1;
    const Matrix& x = glm_.x;
    const double classes = real(glm_.predictors);
    const double each = classes * x.vector_cost();
    return (classes * (classes + 1) / 2 * x.gram_cost() + 2 * (x.pass_cost() + each)) /
           (x.pass_cost() + real(width()) * each);
  }

  void renew_hessian(const Stage& stage) {
    chord_.place(stage.alpha, *stage.best);
    chord_.newton.renew_hessian();
    chord_.curvature = std::max(total_curvature(*stage.best), std::numeric_limits<double>::min());
    waste_ = 0;
  }

  Chord chord_;
  const Glm& glm_;
  std::map<double, std::shared_ptr<const Point>> line_;  // at the two lowest alphas that were tried
  double waste_ = 0;  // the slow rates of the passes since the Hessian was taken, summed
};

}  // namespace

std::unique_ptr<Corrector> chord_corrector(const Setting& setting) {
  return std::make_unique<ChordCorrector>(setting);
}

}  // namespace regfast
