#include "glm/lookahead.hpp"

#include <algorithm>

#include "core/trace.hpp"

namespace regfast {
namespace {

Trace shared_passes("passes shared by alphas");
Trace trials("trials of alphas");

// One trial that raises the objective teaches enough to mend the next. After more, steps shorten.
Vector next_trial(Stage& stage) {
  Vector coefs = stage.propose();
  if (stage.rejections > 1)
    axpy(1 - std::pow(tuning::kShortening, stage.rejections - 1),
         difference(stage.best->coefs, coefs), coefs);
  return coefs;
}

}  // namespace

Lookahead::Lookahead(const Iterate& x, Expansion& model, std::unique_ptr<Corrector> corrector,
                     Vector alphas)
    : glm_(model.glm()),
      corrector_(std::move(corrector)),
      alphas_(std::move(alphas)),
      start_(std::make_shared<Point>(Point{x.beta, model.centre_sums()})) {}

std::shared_ptr<const Point> Lookahead::take() {
  while (window_.empty() || is_open(*window_.front())) advance();
  taken_ = std::move(window_.front());
  window_.pop_front();
  ++next_;
  failures_ = taken_->violation > 1 ? failures_ + 1 : 0;
  return start_ = taken_->best;
}

std::vector<Stage*> Lookahead::fill_window() {
  std::vector<Stage*> open;
  for (const auto& stage : window_) {
    if (is_open(*stage)) open.push_back(stage.get());
  }
  const Index width = corrector_->width();
  const Index longest = std::min(std::ssize(alphas_) - next_, tuning::kLongestWindow * width);
  while (std::ssize(open) < width && std::ssize(window_) < longest) {
    const auto start = window_.empty() ? start_ : window_.back()->best;
    window_.push_back(corrector_->enter(alphas_[next_ + std::ssize(window_)], start));
    Stage& stage = *open.emplace_back(window_.back().get());
    stage.objective = start->sums.loss + stage.penalty(start->coefs);
  }
  return open;
}

void Lookahead::advance() {
  const std::vector<Stage*> open = fill_window();
  const Array points(glm_.size(), std::ssize(open));
  std::vector<Vector> trial_points(points.cols);
  const double work = tuning::kVectorPasses * real(points.rows * points.cols) * cost::kCached;
  parallel_for(points.cols, corrector_->prepare(open) ? work : 0, [&](Index k) {
    trial_points[k] = next_trial(*open[k]);
    std::ranges::copy(trial_points[k], points.column(k));
  });
  shared_passes.count();
  trials.count(points.cols);
  std::vector<Sums> sums =
      glm_.chunks != nullptr ? glm_.chunks->slopes_at(points) : glm_.slopes_at(points);
  for (Index k = 0; k < points.cols; ++k)
    judge(*open[k], {std::move(trial_points[k]), std::move(sums[k])});
  corrector_->review(open);
}

void Lookahead::judge(Stage& stage, Point point) {
  ++stage.trials;
  const double objective = point.sums.loss + stage.penalty(point.coefs);
  stage.learn(point);
  if (!(objective <= stage.objective * (1 + kObjectiveRounding))) {
    ++stage.rejections;
    stage.rate = 1;
    return;
  }
  stage.rejections = 0;
  stage.best = std::make_shared<Point>(std::move(point));
  stage.objective = objective;
  const double violation = stage.measure();
  stage.rate = violation / std::exchange(stage.violation, violation);
}

}  // namespace regfast
