#include "fit/path.hpp"
#include "python/arrays.hpp"

namespace regfast::python {
namespace {

py::dict arrays_of(const Path& path) {
  const auto& points = path.points;
  py::array_t<std::int64_t> indptr(std::ssize(points) + 1);
  std::int64_t* starts = indptr.mutable_data();
  starts[0] = 0;
  for (Index k = 0; k < std::ssize(points); ++k)
    starts[k + 1] = starts[k] + std::ssize(points[k].support);
  py::array_t<double> data(starts[points.size()]);
  py::array_t<std::int64_t> indices(data.size());
  for (Index k = 0; k < std::ssize(points); ++k) {
    std::ranges::copy(points[k].coefs, data.mutable_data() + starts[k]);
    std::ranges::copy(points[k].support, indices.mutable_data() + starts[k]);
  }
  py::dict arrays;
  arrays["alphas"] = collect<double>(points, &PathPoint::alpha);
  arrays["data"] = data;
  arrays["indices"] = indices;
  arrays["indptr"] = indptr;
  arrays["intercepts"] = collect<double>(points, &PathPoint::intercept);
  arrays["kkt"] = collect<double>(points, [](auto& p) { return p.solution.certificate.kkt; });
  arrays["dual_gaps"] = collect<double>(points, [](auto& p) { return p.solution.certificate.gap; });
  arrays["converged"] =
      collect<bool>(points, [](auto& p) { return p.solution.certificate.converged; });
  arrays["n_iter"] = collect<std::int64_t>(points, [](auto& p) { return p.solution.iterations; });
  arrays["deviance_ratio"] = collect<double>(points, &PathPoint::deviance_ratio);
  arrays["term_sizes"] = collect<double>(points, &PathPoint::term_size);
  arrays["target_scale"] = path.target_scale;
  return arrays;
}

py::list gaussian_paths(const py::object& x, const Columns& y,
                        const std::optional<Doubles>& weights, bool fit_intercept, double l1_ratio,
                        bool standardize, const std::optional<Doubles>& factors,
                        const std::optional<Doubles>& lower, const std::optional<Doubles>& upper,
                        const Alphas& alphas, double eps, const std::optional<Doubles>& start,
                        Index max_nonzero, double tol, Index max_iter, int threads) {
  const Inputs inputs(x, y, weights);
  const PathSpec spec{.penalty = {l1_ratio, standardize, data_or_null(factors), data_or_null(lower),
                                  data_or_null(upper)},
                      .grid = grid_of(alphas, eps),
                      .stopping = {tol, max_iter},
                      .fit_intercept = fit_intercept,
                      .most_nonzero = max_nonzero};
  const Index p = inputs.x->cols();
  const ConstBlock starts{data_or_null(start), p, start ? y.shape(1) : 0, p};
  const auto paths = without_gil(threads, [&] { return fit_paths(inputs.sample(), spec, starts); });
  py::list results;
  for (const Path& path : paths) results.append(arrays_of(path));
  return results;
}

}  // namespace

void bind_paths(py::module_& module) { module.def("gaussian_paths", gaussian_paths); }

}  // namespace regfast::python
