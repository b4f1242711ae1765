#include "python/paths.hpp"

#include "path/gaussian.hpp"
#include "path/glm.hpp"

namespace regfast::python {
namespace {

struct PointReport {
  double kkt;
  bool converged;
  Index iterations;
  double term_size;
};

using Points = std::vector<const PathPoint*>;

py::array intercepts_of(const Points& points) {
  const Index width = points.empty() ? 1 : std::ssize(points[0]->intercepts);
  Doubles intercepts =
      width == 1 ? Doubles(std::ssize(points)) : Doubles({std::ssize(points), width});
  double* next = intercepts.mutable_data();
  for (const PathPoint* point : points) next = std::ranges::copy(point->intercepts, next).out;
  return intercepts;
}

// Stores the coefficients in CSR form.
void add_coefs(const Points& points, const py::dict& fits) {
  py::array_t<std::int64_t> indptr(std::ssize(points) + 1);
  std::int64_t* starts = indptr.mutable_data();
  starts[0] = 0;
  for (Index k = 0; k < std::ssize(points); ++k)
    starts[k + 1] = starts[k] + std::ssize(points[k]->support);
  py::array_t<double> data(starts[points.size()]);
  py::array_t<std::int64_t> indices(data.size());
  for (Index k = 0; k < std::ssize(points); ++k) {
    std::ranges::copy(points[k]->coefs, data.mutable_data() + starts[k]);
    std::ranges::copy(points[k]->support, indices.mutable_data() + starts[k]);
  }
  fits["data"_key] = data;
  fits["indices"_key] = indices;
  fits["indptr"_key] = indptr;
}

// Some points that lie along the grid of these paths.
py::dict arrays_at(const Points& points, std::span<const Path> paths) {
  std::vector<PointReport> reports;
  reports.reserve(points.size());
  for (const PathPoint* point : points) {
    const auto& certificate = point->solution.certificate;
    reports.push_back(
        {certificate.kkt, certificate.converged, point->solution.iterations, point->term_size});
  }
  py::dict fits = fits_of(reports);
  add_coefs(points, fits);
  fits["alphas"_key] = collect<double>(paths[0].points, &PathPoint::alpha);
  fits["intercepts"_key] = intercepts_of(points);
  fits["unbounded"_key] =
      collect<bool>(points, [](auto* p) { return !p->solution.separators.empty(); });
  fits["separators"_key] =
      collect<std::int64_t>(points.empty() ? Indices() : points.back()->solution.separators);
  fits["unresolved"_key] = collect<bool>(points, [](auto* p) { return p->solution.is_unresolved; });
  fits["dual_gaps"_key] =
      collect<double>(points, [](auto* p) { return p->solution.certificate.gap; });
  fits["deviance_ratio"_key] = collect<double>(points, &PathPoint::deviance_ratio);
  fits["target_scales"_key] = collect<double>(paths, &Path::target_scale);
  return fits;
}

py::dict fit_path(py::handle data_spec, py::handle loss_spec, py::handle penalty_spec,
                  py::handle path_spec, const std::optional<Doubles>& start,
                  const py::object& progress, int threads) {
  const DataView data(data_spec);
  const LossView loss(loss_spec, data);
  const PathView path(penalty_spec, path_spec);
  const ConstBlock first = start ? view_of(*start) : ConstBlock();
  const auto work = [&]() -> std::vector<Path> {
    if (!loss.response) return gaussian_paths(data.sample(), loss.fit_intercept, path.spec, first);
    return {glm_path(*data.x, *loss.response, data.weights, loss.fit_intercept, path.spec, first,
                     data.chunks ? &*data.chunks : nullptr)};
  };
  return arrays_of(without_gil(threads, work, progress));
}

}  // namespace

py::dict arrays_of(std::span<const Path> paths) {
  Points points;
  for (Index k = 0; k < std::ssize(paths[0].points); ++k) {
    for (const Path& path : paths) points.push_back(&path.points.at(k));
  }
  py::dict fits = arrays_at(points, paths);
  if (!paths[0].variances.empty()) fits["variances"_key] = collect<double>(paths[0].variances);
  if (const auto& refits = paths[0].refits; !refits.empty()) {
    for (Index k = 0; k < std::ssize(refits); ++k)
      points[k] = refits[k] ? refits[k].get() : points[k];
    fits["refits"_key] = arrays_at(points, paths);
    fits["has_refit"_key] = collect<bool>(refits, [](auto& refit) { return refit != nullptr; });
  }
  return fits;
}

Path path_of(const py::dict& fits, Index first, Index count) {
  const auto data = fits["data"_key].cast<Doubles>();
  const auto indices = fits["indices"_key].cast<Integers>();
  const auto indptr = fits["indptr"_key].cast<Integers>();
  const auto intercepts = fits["intercepts"_key].cast<Doubles>();
  const ConstBlock by_point = view_of(intercepts);
  Path path;
  for (Index k = first; k < first + count; ++k) {
    PathPoint& point = path.points.emplace_back();
    point.support.assign(indices.data() + indptr.at(k), indices.data() + indptr.at(k + 1));
    point.coefs.assign(data.data() + indptr.at(k), data.data() + indptr.at(k + 1));
    point.intercepts.assign(by_point.column(k), by_point.column(k) + by_point.rows);
  }
  return path;
}

void bind_paths(py::module_& module) {
  module.def("fit_path", fit_path, "data"_a, "loss"_a, "penalty"_a, "path"_a, "start"_a,
             "progress"_a, "n_threads"_a);
}

}  // namespace regfast::python
