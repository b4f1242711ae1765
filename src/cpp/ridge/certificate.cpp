#include "ridge/certificate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/run.hpp"
#include "core/trace.hpp"
#include "solver/certificate.hpp"

namespace regfast::ridge {
namespace {

Trace bounded_fits("ridge.bounded_slopes");

// Fits certified together: more share each pass over X, but each holds a residual of length n.
constexpr Index kBatch = 64;

Array slopes_of(const RidgeProblem& problem, Requests requests, ConstBlock coefs) {
  return problem.data.first_form() == Form::gram ? problem.slopes_by_moments(requests, coefs)
                                                 : problem.slopes(requests, coefs);
}

// The largest slope over its column's norm. A matrix's terms cancel, and add their own rounding.
KktTest violation_of(const RidgeProblem& problem, Request request, const double* b,
                     const double* slopes, Vector norms) {
  for (Index j = 0; problem.penalty_matrix != nullptr && j < problem.cols(); ++j)
    norms[j] = std::sqrt(square(norms[j]) + request.alpha * problem.penalty_matrix->square()(j, j));
  const double scale = problem.data.target_norm(request.target);
  double terms = scale;
  double worst = 0;
  for (Index j = 0; j < problem.cols(); ++j) {
    terms += std::abs(b[j]) * norms[j];
    if (norms[j] > 0 && !(std::abs(slopes[j]) <= worst * norms[j]))
      worst = std::abs(slopes[j]) / norms[j];
  }
  return {worst, kUnpenalisedScale * scale, kRounding * terms};
}

// Larger alphas are better conditioned, so a few factors find the least that is resolved.
void mark_unresolved(const RidgeProblem& problem, Requests requests, RidgeFits& fits) {
  Vector alphas;
  for (const Request request : requests) alphas.push_back(request.alpha);
  std::ranges::sort(alphas);
  const auto is_unresolved = [&](double alpha) { return !problem.is_resolved(alpha); };
  if (!is_unresolved(alphas[0])) return;
  const auto least = std::partition_point(alphas.begin() + 1, alphas.end(), is_unresolved);
  for (Index k = 0; k < std::ssize(requests); ++k)
    fits.reports[k].is_unresolved = least == alphas.end() || requests[k].alpha < *least;
}

}  // namespace

RidgeFits certify(const RidgeProblem& problem, Requests requests, ConstBlock coefs,
                  double tolerance, const Vector& bounds) {
  const LeastSquares& data = problem.data;
  RidgeFits fits{std::vector<RidgeReport>(coefs.cols), Vector(problem.targets())};
  for (Index t = 0; t < problem.targets(); ++t) fits.target_scales[t] = data.target_norm(t);
  Vector norms(problem.cols());
  Vector sizes(problem.cols());
  for (Index j = 0; j < problem.cols(); ++j) {
    norms[j] = std::sqrt(data.curvature(j));
    sizes[j] = std::sqrt(data.columns().mean_square(j));
  }
  const auto report = [&](Index k, const KktTest& violation) {
    const double* b = coefs.column(k);
    const double term_size =
        std::transform_reduce(sizes.begin(), sizes.end(), b, 0.0, std::plus(),
                              [](double size, double coef) { return size * std::abs(coef); });
    fits.reports[k] = {data.intercept(requests[k].target, b),
                       violation.relative(),
                       violation.passes(tolerance),
                       1,
                       term_size,
                       problem.penalty_of(b)};
  };

  bounded_fits.count(std::ssize(bounds));
  parallel_items(
      std::ssize(bounds), real(std::ssize(bounds) * coefs.rows) * cost::kStreamed, [&](Index k) {
        report(k, {bounds[k], kUnpenalisedScale * fits.target_scales[requests[k].target], 0});
      });
  for (Index first = std::ssize(bounds); first < coefs.cols; first += kBatch) {
    checkpoint();
    const Index count = std::min(kBatch, coefs.cols - first);
    const Array slopes =
        slopes_of(problem, requests.subspan(first, count), coefs.columns(first, count));
    for (Index k = first; k < first + count; ++k)
      report(k,
             violation_of(problem, requests[k], coefs.column(k), slopes.column(k - first), norms));
  }
  if (!data.sample().has_rows()) mark_unresolved(problem, requests, fits);
  return fits;
}

}  // namespace regfast::ridge
