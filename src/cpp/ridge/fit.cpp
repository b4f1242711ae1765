#include "ridge/fit.hpp"

#include <algorithm>
#include <optional>

#include "core/run.hpp"
#include "ridge/alphas.hpp"
#include "ridge/iterative.hpp"
#include "ridge/refit.hpp"

namespace regfast {
namespace {

using ridge::kTypicalIterations;
using ridge::Request;
using ridge::Requests;
using ridge::RidgeProblem;

// They run to this share of `tol`, since ill-conditioning magnifies a slope into a larger error.
constexpr double kToleranceFactor = 1e-5;
// A direct method is exact, so it is preferred up to this cost whatever the alternative's.
constexpr double kDirectAllowance = 1e7;
// A direct method leaves a violation far below this, though not always at the rounding floor.
constexpr double kLeastTolerance = 1e-4;

// The cost of a direct method for some alphas, and of one iteration for all of their fits.
struct Costs {
  Costs(const Sample& sample, Index alphas, Index fits)
      : direct(ridge::direct_cost(sample, alphas)),
        iteration(2 * sample.x.pass_cost() * real(fits)) {}

  bool prefers_iteration() const {
    return direct > std::max(kDirectAllowance, kTypicalIterations * iteration);
  }

  double direct;
  double iteration;
};

// The data with their penalties. With no penalty at all, the fit is that of least norm at alpha =
// 0.
struct PosedRidge {
  PosedRidge(const Sample& sample, const RidgeSpec& spec, bool by_moments)
      : data(sample, spec.fit_intercept, 1, by_moments ? Form::gram : Form::residual),
        problem(ridge::pose(data, spec.penalty)) {
    if (spec.penalty_matrix != nullptr) {
      problem.penalty_matrix =
          &penalty_matrix.emplace(data, *spec.penalty_matrix, problem.penalties);
    } else if (std::ranges::max(problem.penalties) == 0) {
      std::ranges::fill(problem.penalties, 1.0);
      strength = 0;
    }
  }

  LeastSquares data;
  std::optional<ridge::PenaltyMatrix> penalty_matrix;
  RidgeProblem problem;
  double strength = 1;  // multiplies every alpha
};

// From moments, the error of a nearly perfect fit is a difference that has cancelled.
void mark_unresolved_errors(RidgePath& path) {
  const ConstBlock squares = path.errors.squares;
  for (Index k = 0; k < std::ssize(path.fits.reports); ++k) {
    const Index t = k % squares.rows;
    if (squares(t, k / squares.rows) < kLeastResolvedError * square(path.fits.target_scales[t]))
      path.fits.reports[k].is_unresolved = true;
  }
}

// The direct method takes over once iterating has cost as much, or may have missed the least
// penalty.
RidgeFits fit_iteratively(const RidgeProblem& problem, Requests requests, Costs costs,
                          Stopping stopping, Block coefs) {
  const auto limit =
      static_cast<Index>(std::min(real(stopping.most_iterations), costs.direct / costs.iteration));
  const double tolerance = std::max(stopping.tolerance, kLeastTolerance);
  std::vector<ridge::IterativeResult> progress(coefs.cols);
  const auto gave_up = [&](const ridge::IterativeResult& fit) {
    return fit.violation > 1 && fit.iterations < stopping.most_iterations &&
           costs.direct < kInfinity;
  };
  std::vector<std::pair<Index, Index>> runs;
  for_each_alpha(requests, [&](Index first, Index count) { runs.emplace_back(first, count); });
  const double work = kTypicalIterations * costs.iteration;
  parallel_for(std::ssize(runs), work, [&](Index run) {
    const Index first = runs[run].first;
    const ridge::SchurSystem system(problem, requests[first].alpha, limit);
    const auto solve = [&](Index start, Index count) {
      start += first;
      std::ranges::copy(solve_iteratively(system, requests.subspan(start, count),
                                          kToleranceFactor * stopping.tolerance, limit,
                                          coefs.columns(start, count)),
                        progress.begin() + start);
    };
    parallel_ranges(runs[run].second, ridge::kTargetsAtOnce, work / real(std::ssize(runs)), solve);
  });
  if (std::ranges::any_of(progress, gave_up)) {
    solve_directly(problem, requests, coefs);
    return certify(problem, requests, coefs, tolerance);
  }
  RidgeFits fits = certify(problem, requests, coefs, tolerance);
  for (Index k = 0; k < coefs.cols; ++k) {
    fits.reports[k].iterations = progress[k].iterations;
    if (progress[k].violation * kToleranceFactor > kUnpenalisedScale)
      fits.reports[k].converged = false;
  }
  return fits;
}

}  // namespace

RidgeFits fit_ridge(const Sample& sample, const RidgeSpec& spec, std::span<const double> alphas,
                    Stopping stopping, Block coefs) {
  const Costs costs(sample, 1, coefs.cols);
  const bool iterates = !sample.x.is_dense() && costs.prefers_iteration();
  if (!iterates) ridge::require_decomposable(sample);
  PosedRidge posed(sample, spec, !iterates && !ridge::is_wide(sample));
  require_no_underflow(sample.x, sample.weights, posed.data.columns(), spec.penalty,
                       std::ranges::min(alphas));
  std::vector<Request> requests;
  requests.reserve(coefs.cols);
  for (Index t = 0; t < coefs.cols; ++t) requests.push_back({alphas[t] * posed.strength, t});
  if (iterates) return fit_iteratively(posed.problem, requests, costs, stopping, coefs);
  const Vector bounds = solve_directly(posed.problem, requests, coefs, stopping.tolerance);
  return certify(posed.problem, requests, coefs, std::max(stopping.tolerance, kLeastTolerance),
                 bounds);
}

RidgePath fit_ridge_path(const Sample& sample, const RidgeSpec& spec, const Grid& grid,
                         Stopping stopping, const RidgeOutputs& outputs) {
  const bool is_automatic = grid.values.empty();
  const bool has_matrix = spec.penalty_matrix != nullptr;
  const Costs costs(sample, grid.size(), outputs.coefs.cols);
  const bool iterates = !sample.x.is_dense() && !outputs.with_errors && !is_automatic &&
                        !has_matrix && costs.prefers_iteration();
  if (!iterates) ridge::require_decomposable(sample);
  PosedRidge posed(sample, spec, !iterates && (has_matrix || !ridge::is_wide(sample)));
  const RidgeProblem& problem = posed.problem;
  auto method = is_automatic ? direct_method(problem, 0, grid.count) : nullptr;
  RidgePath path;
  path.variances = posed.data.columns().variance;
  path.alphas = is_automatic ? automatic_alphas(problem, *method, grid.count)
                             : Vector(grid.values.begin(), grid.values.end());
  require_no_underflow(sample.x, sample.weights, posed.data.columns(), spec.penalty,
                       path.alphas.back());
  Vector alphas = path.alphas;
  const double largest = has_matrix ? problem.penalty_matrix->largest_alpha() : kInfinity;
  for (double& alpha : alphas) alpha = std::min(alpha * posed.strength, largest);
  const auto requests = ridge::every_target_at(alphas, problem.targets());
  if (iterates) {
    path.fits = fit_iteratively(problem, requests, costs, stopping, outputs.coefs);
    return path;
  }
  if (!is_automatic) method = direct_method(problem, alphas.back(), std::ssize(alphas));
  if (outputs.with_errors || std::ssize(alphas) > ridge::kFactorsToDecompose)
    method->decompose(alphas);
  if (outputs.coefs.cols > 0) {
    method->solve(requests, outputs.coefs);
    path.fits = certify(problem, requests, outputs.coefs, kLeastTolerance);
  }
  if (outputs.with_errors) {
    ridge::LeaveOneOut loo(sample, std::ssize(alphas), outputs.details);
    method->leave_one_out(loo);
    refit_unresolved_rows(problem, alphas, loo);
    if (outputs.details.errors.cols > 0) predict_unweighted_rows(problem, *method, requests, loo);
    path.errors = loo.totals();
    if (!sample.has_rows()) mark_unresolved_errors(path);
  }
  return path;
}

}  // namespace regfast
