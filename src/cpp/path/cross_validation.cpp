#include "path/cross_validation.hpp"

#include <stdexcept>
#include <string>

#include "core/run.hpp"
#include "path/relaxation.hpp"

namespace regfast {
namespace {

// The path at one l1_ratio.
struct Candidate {
  PathSpec spec;
  Plan plan;
  Validation result;
};

class FoldEngine {
 public:
  FoldEngine(Learner& learner, const Weights& weights, const Folds& folds,
             const ValidationSpec& spec)
      : learner_(learner), weights_(weights), folds_(folds), spec_(spec) {}

  std::vector<Validation> run(const PathSpec& path) {
    Index end = learner_.prepare(folds_, 0);
    Model* whole = spec_.fits_whole ? learner_.whole() : nullptr;
    const bool is_limited = whole != nullptr && path.most_nonzero < whole->size();
    for (const double l1_ratio : spec_.l1_ratios) add_candidate(path, l1_ratio, whole, is_limited);

    const Index count = std::ssize(candidates_);
    const double cost = learner_.is_concurrent() ? kInfinity : 0;
    // The paths on all rows run beside the first folds, unless they decided where the grids end.
    Index wholes = whole == nullptr || is_limited ? 0 : count;
    for (Index first = 0;; end = learner_.prepare(folds_, first = end), wholes = 0) {
      parallel_for(wholes + (end - first) * count, cost, [&](Index task) {
        if (task < wholes) {
          fit_whole(*whole, candidates_[task]);
        } else {
          const Fold fold{first + (task - wholes) / count, folds_, weights_};
          validate(fold, candidates_[(task - wholes) % count]);
        }
      });
      if (end == folds_.size()) break;
    }

    std::vector<Validation> results;
    results.reserve(count);
    for (Candidate& candidate : candidates_) results.push_back(std::move(candidate.result));
    return results;
  }

 private:
  void add_candidate(PathSpec path, double l1_ratio, Model* whole, bool is_limited) {
    path.penalty.l1_ratio = l1_ratio;
    Candidate& candidate = candidates_.emplace_back();
    candidate.spec = path;
    candidate.plan = whole != nullptr ? whole->plan(path) : Plan::given(path.grid);
    candidate.plan.previous = start_of(folds_.size());
    candidate.result.folds.resize(folds_.size());
    candidate.result.held_out.resize(folds_.size());
    candidate.result.ends.resize(folds_.size() + 1);
    if (!is_limited) return;
    fit_whole(*whole, candidate);
    candidate.plan.alphas.resize(candidate.result.path.points.size());
    candidate.spec.most_nonzero = whole->size();
  }

  const PathPoint* start_of(Index fold) const {
    return spec_.starts.empty() ? nullptr : &spec_.starts[fold];
  }

  static void fit_whole(Model& whole, Candidate& candidate) {
    Validation& result = candidate.result;
    result.path = whole.fit(candidate.spec, candidate.plan);
    result.path.variances = whole.columns().variance;
    if (!result.path.points.empty()) result.ends.back() = result.path.points.back();
  }

  void validate(const Fold& fold, Candidate& candidate) const {
    checkpoint();
    Validation& result = candidate.result;
    const Plan plan = plan_for(fold, candidate.plan.alphas);
    result.held_out[fold.index] = fold.rows(Side::test).share;
    if (plan.alphas.empty() || (spec_.is_scored && result.held_out[fold.index] == 0)) {
      for (Index k = 0; k < std::ssize(plan.alphas); ++k) count_progress();
      return;
    }
    FoldFit& fit = result.folds[fold.index] =
        learner_.fit(fold, spec_for(fold, candidate.spec), plan);
    if (spec_.is_scored) score(fold, fit);
    result.ends[fold.index] = fit.path.points.back();
    if (spec_.keeps_fold_coefs) return;
    const auto strip = [](PathPoint& point) {
      point.support = Indices();
      point.coefs = Vector();
    };
    std::ranges::for_each(fit.path.points, strip);
    for (auto& refit : fit.path.refits) {
      if (refit) strip(*refit);
    }
  }

  void score(const Fold& fold, FoldFit& fit) const {
    learner_.score(fold, fit);
    if (spec_.gammas.empty()) return;
    FoldFit blends{blended(fit.path, spec_.gammas), {}};
    learner_.score(fold, blends);
    fit.relaxed_errors = std::move(blends.errors);
  }

  PathSpec spec_for(const Fold& fold, PathSpec path) const {
    if (spec_.penalties.empty()) return path;
    const double l1_ratio = path.penalty.l1_ratio;
    path.penalty = spec_.penalties[fold.index];
    path.penalty.l1_ratio = l1_ratio;
    return path;
  }

  Plan plan_for(const Fold& fold, Vector alphas) const {
    const double share = fold.rows(Side::train).share;
    const auto refusal = [&](const std::string& fault) {
      return std::invalid_argument("The training rows of split " + std::to_string(fold.index) +
                                   " of cv " + fault);
    };
    if (share == 0) throw refusal("all have zero weight.");
    for (double& alpha : alphas) {
      if (spec_.sums_losses) alpha /= share;
      if (spec_.sums_losses && std::isinf(alpha))
        throw refusal("weigh too little, beside the penalty, for double precision.");
    }
    return {.alphas = std::move(alphas), .previous = start_of(fold.index)};
  }

  Learner& learner_;
  const Weights& weights_;
  const Folds& folds_;
  const ValidationSpec& spec_;
  std::vector<Candidate> candidates_;
};

}  // namespace

std::vector<Validation> cross_validate(Learner& learner, const Weights& weights, const Folds& folds,
                                       const PathSpec& path, const ValidationSpec& spec) {
  return FoldEngine(learner, weights, folds, spec).run(path);
}

}  // namespace regfast
