#include "fit/path.hpp"

#include <algorithm>

#include "core/run.hpp"

namespace regfast {
namespace {

// No alpha zeroes a ridge fit, so its grid is that of this mix.
constexpr double kLeastGridRatio = 1e-3;
// Every alpha gives the same fit when no column has a slope. The grid is then scikit-learn's.
constexpr double kDegenerateAlpha = 1e-15;

// A solver for one target that changes the problem's form whenever the current one is unfit.
class Tracker {
 public:
  Tracker(LeastSquares& problem, Index target, const Penalty& penalty, Vector start)
      : problem_(problem), target_(target), penalty_(penalty), form_(problem.first_form()) {
    begin(std::move(start));
  }

  Iterate& point() { return solver_->point(); }

  Solution solve(double alpha, Stopping stopping) {
    while (true) {
      if (const auto solution = solver_->solve(alpha, stopping)) return *solution;
      form_ = form_ == Form::residual ? Form::gram : Form::accurate;
      begin(point().beta);
    }
  }

 private:
  void begin(Vector start) {
    checkpoint();
    solver_ = std::make_unique<Solver>(problem_.quadratic(form_, target_), penalty_,
                                       std::move(start), problem_.working_limit(form_));
  }

  LeastSquares& problem_;
  Index target_;
  const Penalty& penalty_;
  Form form_;
  std::unique_ptr<Solver> solver_;
};

// Fits the unpenalised columns alone into `start`, and finds the alpha at which the first of the
// others moves.
double largest_alpha(LeastSquares& problem, Index target, PathSpec spec, Vector& start) {
  if (spec.penalty.l1_ratio == 0) spec.penalty.l1_ratio = kLeastGridRatio;
  const Penalty penalty = spec.penalty.terms(problem.columns());
  Penalty frozen = penalty;
  for (Term& term : frozen) {
    if (term.l1 > 0) term = {0, 0, term.rest(), term.rest()};
  }
  Tracker tracker(problem, target, frozen, Vector(penalty.size(), 0.0));
  tracker.solve(0, spec.stopping);
  Iterate& x = tracker.point();
  start = x.beta;
  const Vector& slopes = x.quadratic.all_slopes();
  double alpha = 0;
  for (Index j = 0; j < std::ssize(penalty); ++j) {
    const Term& term = penalty[j];
    const Push push = Term{0, 0, term.lower, term.upper}.push(x.beta[j], slopes[j]);
    if (term.l1 > 0 && push.amount > x.floor(j)) alpha = std::max(alpha, push.amount / term.l1);
  }
  return alpha;
}

Vector alphas_of(LeastSquares& problem, Index target, const PathSpec& spec, Vector& start) {
  const Grid& grid = spec.grid;
  if (!grid.values.empty()) return {grid.values.begin(), grid.values.end()};
  const double top = largest_alpha(problem, target, spec, start);
  return top > 0 ? geometric_grid(top, grid.ratio, grid.count)
                 : Vector(grid.count, kDegenerateAlpha);
}

PathPoint record(const LeastSquares& problem, Index target, const Iterate& x, Solution solution) {
  PathPoint point{};
  point.alpha = x.alpha;
  point.support = x.support();
  std::ranges::sort(point.support);
  point.coefs.reserve(point.support.size());
  for (const Index j : point.support) point.coefs.push_back(x.beta[j]);
  point.term_size = problem.term_size(point.support, point.coefs.data());
  point.intercept = problem.intercept(target, point.support, point.coefs.data());
  point.solution = solution;
  const double null_loss = square(x.quadratic.target_norm()) / 2;
  const bool is_null = null_loss == 0 || point.support.empty();
  point.deviance_ratio = is_null ? 0 : 1 - solution.certificate.loss / null_loss;
  return point;
}

Path fit_path(LeastSquares& problem, Index target, const PathSpec& spec, const Penalty& penalty,
              Vector start) {
  const Vector alphas = alphas_of(problem, target, spec, start);
  const Sample& sample = problem.sample();
  require_no_underflow(sample.x, sample.weights, problem.columns(), spec.penalty, alphas.back());
  Tracker tracker(problem, target, penalty, std::move(start));
  Path path{{}, problem.target_norm(target)};
  for (const double alpha : alphas) {
    const Solution solution = tracker.solve(alpha, spec.stopping);
    if (std::ssize(tracker.point().support()) > spec.most_nonzero) break;
    path.points.push_back(record(problem, target, tracker.point(), solution));
  }
  return path;
}

}  // namespace

Vector geometric_grid(double top, double ratio, Index count) {
  Vector alphas(count, top);
  for (Index k = 1; k < count; ++k) alphas[k] *= std::pow(ratio, real(k) / real(count - 1));
  return alphas;
}

std::vector<Path> fit_paths(const Sample& sample, const PathSpec& spec, ConstBlock starts) {
  LeastSquares problem(sample, spec.fit_intercept, spec.grid.size(),
                       cheapest_form(sample, spec.grid.size()));
  const Penalty penalty = spec.penalty.terms(problem.columns());
  std::vector<Path> paths(sample.y.cols());
  const double work = real(std::ssize(paths) * spec.grid.size()) * sample.x.pass_cost();
  parallel_for(std::ssize(paths), work, [&](Index target) {
    Vector start(sample.x.cols(), 0.0);
    if (starts.cols > 0) std::copy_n(starts.column(target), starts.rows, start.begin());
    paths[target] = fit_path(problem, target, spec, penalty, std::move(start));
  });
  return paths;
}

}  // namespace regfast
