// What a Cox model needs beside its fit: baseline hazards, residuals and concordance.
#include "loss/concordance.hpp"
#include "loss/cox.hpp"
#include "path/glm.hpp"
#include "python/paths.hpp"

namespace regfast::python {
namespace {

Vector column_of(const Matrix& x, Index j) {
  Vector values(x.rows(), 0.0);
  x.add_column(j, 0, 1, nullptr, values.data());
  return values;
}

// The strata and times of the deaths, and the log hazards there with a row for each point.
py::tuple baseline_hazards(py::handle data_spec, py::handle loss_spec, const py::dict& fits,
                           int threads) {
  const DataView data(data_spec);
  const LossView view(loss_spec, data);
  const Response& response = view.glm_response();
  const auto& cox = dynamic_cast<const Cox&>(response.loss);
  const Path path = path_of(fits, 0, static_cast<Index>(py::len(fits["alphas"_key])));
  const auto& times = without_gil(1, [&] { return &cox.timeline(response.y); })->times;
  Doubles hazards({std::ssize(path.points), std::ssize(times)});
  const Block out = rows_of(hazards);
  without_gil(threads, [&] {
    for_whole_predictions(*data.x, response, path, [&](Index point, ConstBlock eta) {
      cox.log_hazards({response.y, data.weights.values.data()}, eta.data, out.column(point));
    });
  });
  using Time = std::pair<double, double>;
  return py::make_tuple(collect<double>(times, &Time::first), collect<double>(times, &Time::second),
                        hazards);
}

Doubles martingale_residuals(py::handle data_spec, py::handle loss_spec) {
  const DataView data(data_spec);
  const LossView view(loss_spec, data);
  const Responses rows{view.glm_response().y, data.weights.values.data()};
  Doubles residuals({data.x->cols(), rows.size()});
  const Block out = rows_of(residuals);
  without_gil(1, [&] {
    Vector curvatures(rows.size());
    for (Index c = 0; c < out.cols; ++c) {
      Vector eta = column_of(*data.x, c);
      view.loss->evaluate(rows, as_column(eta), {out.columns(c, 1), as_column(curvatures)});
      for (Index i = 0; i < out.rows; ++i) out(i, c) /= rows.weights[i];
    }
  });
  return residuals;
}

double concordance_of(py::handle data_spec) {
  const DataView data(data_spec);
  const ConstBlock y{data.targets.data(), data.y->rows(), data.y->cols(), data.y->rows()};
  const Vector risks = column_of(*data.x, 0);
  return without_gil(1, [&] { return concordance({y, data.weights.values.data()}, risks.data()); });
}

}  // namespace

void bind_survival(py::module_& module) {
  module.def("baseline_hazards", baseline_hazards, "data"_a, "loss"_a, "fits"_a, "n_threads"_a);
  module.def("martingale_residuals", martingale_residuals, "data"_a, "loss"_a);
  module.def("concordance", concordance_of, "data"_a);
}

}  // namespace regfast::python
