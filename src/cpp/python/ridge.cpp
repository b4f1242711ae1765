#include "python/specs.hpp"
#include "ridge/fit.hpp"
#include "ridge/landweber.hpp"

namespace regfast::python {
namespace {

py::dict arrays_of(const RidgeFits& fits, const Doubles& coefs) {
  py::dict arrays = fits_of(fits.reports);
  arrays["coefs"_key] = coefs;
  arrays["intercepts"_key] = collect<double>(fits.reports, &RidgeReport::intercept);
  arrays["unresolved"_key] = collect<bool>(fits.reports, &RidgeReport::is_unresolved);
  arrays["penalties"_key] = collect<double>(fits.reports, &RidgeReport::penalty);
  arrays["target_scales"_key] = collect<double>(fits.target_scales);
  return arrays;
}

void add_errors(const ridge::LeaveOneOut::Totals& errors, const py::dict& arrays) {
  arrays["dof"_key] = collect<double>(errors.dof);
  arrays["squares"_key] = as_rows(errors.squares);
  arrays["gcv"_key] = as_rows(errors.gcv);
}

RidgeSpec spec_of(const LossView& loss, const PathView& path) {
  return {path.spec.penalty, loss.fit_intercept, path.penalty_matrix.get()};
}

py::dict ridge_fits(py::handle data_spec, py::handle loss_spec, py::handle penalty_spec,
                    py::handle path_spec, int threads) {
  const DataView data(data_spec);
  const PathView path(penalty_spec, path_spec);
  const RidgeSpec spec = spec_of({loss_spec, data}, path);
  Doubles coefs({data.y->cols(), data.x->cols()});
  const Block out = rows_of(coefs);
  const auto work = [&] {
    return fit_ridge(data.sample(), spec, path.spec.grid.values, path.spec.stopping, out);
  };
  return arrays_of(without_gil(threads, work), coefs);
}

py::dict ridge_path(py::handle data_spec, py::handle loss_spec, py::handle penalty_spec,
                    py::handle path_spec, bool with_fits, bool with_errors, bool with_residuals,
                    bool with_leverages, bool with_spreads, int threads) {
  const DataView data(data_spec);
  const PathView path(penalty_spec, path_spec);
  const RidgeSpec spec = spec_of({loss_spec, data}, path);
  const Index m = path.spec.grid.size();
  const Index n = data.y->rows();
  const Index targets = data.y->cols();
  Doubles coefs({with_fits ? m * targets : 0, data.x->cols()});
  Doubles residuals({with_residuals ? n : 0, targets, m});
  Doubles leverages({with_leverages ? n : 0, m});
  std::fill_n(leverages.mutable_data(), leverages.size(), 0.0);
  Doubles spreads({with_spreads ? m : 0, targets + 1});
  const RidgeOutputs outputs{
      rows_of(coefs), with_errors, {rows_of(residuals), rows_of(leverages), rows_of(spreads)}};
  const RidgePath result = without_gil(threads, [&] {
    return fit_ridge_path(data.sample(), spec, path.spec.grid, path.spec.stopping, outputs);
  });

  py::dict arrays = arrays_of(result.fits, coefs);
  arrays["alphas"_key] = collect<double>(result.alphas);
  arrays["variances"_key] = collect<double>(result.variances);
  if (with_errors) add_errors(result.errors, arrays);
  if (with_errors && data.parts.empty()) arrays["loo"_key] = as_rows(result.errors.loo);
  if (with_residuals) arrays["residuals"_key] = residuals;
  if (with_leverages) arrays["leverages"_key] = leverages;
  if (with_spreads) arrays["spreads"_key] = spreads;
  return arrays;
}

py::dict landweber_path(py::handle data_spec, py::handle loss_spec, py::handle penalty_spec,
                        py::handle path_spec, double step, int threads) {
  const DataView data(data_spec);
  const PathView path(penalty_spec, path_spec);
  const RidgeSpec spec = spec_of({loss_spec, data}, path);
  const std::span counts = path.spec.grid.values;
  Doubles coefs({std::ssize(counts) * data.y->cols(), data.x->cols()});
  const Block out = rows_of(coefs);
  const LandweberPath result =
      without_gil(threads, [&] { return fit_landweber(data.sample(), spec, counts, step, out); });
  py::dict arrays = arrays_of(result.fits, coefs);
  arrays["step"_key] = result.step;
  arrays["variances"_key] = collect<double>(result.variances);
  add_errors(result.errors, arrays);
  return arrays;
}

}  // namespace

void bind_ridge(py::module_& module) {
  module.def("ridge_fits", ridge_fits, "data"_a, "loss"_a, "penalty"_a, "path"_a, "n_threads"_a);
  module.def("ridge_path", ridge_path, "data"_a, "loss"_a, "penalty"_a, "path"_a,
             "with_fits"_a = false, "with_errors"_a = false, "with_residuals"_a = false,
             "with_leverages"_a = false, "with_spreads"_a = false, "n_threads"_a = 1);
  module.def("landweber_path", landweber_path, "data"_a, "loss"_a, "penalty"_a, "path"_a, "step"_a,
             "n_threads"_a);
}

}  // namespace regfast::python
