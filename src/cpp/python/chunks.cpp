// What workers compute on chunks of rows, and how their results combine.
#include "python/specs.hpp"
#include "quadratic/least_squares.hpp"

namespace regfast::python {
namespace {

py::dict arrays_of(const Moments& moments, double weight) {
  Doubles summary({Index{3}, moments.products.rows});
  double* next = summary.mutable_data();
  for (const auto field : {&Summary::origin, &Summary::shift, &Summary::variance}) {
    next = std::ranges::copy(moments.x.*field, next).out;
    next = std::ranges::copy(moments.y.*field, next).out;
  }
  py::dict arrays;
  arrays["summary"] = summary;
  arrays["products"] = as_rows(moments.products);
  arrays["rows"] = moments.rows;
  arrays["weight"] = weight;
  return arrays;
}

py::dict gather(py::handle data_spec, int threads) {
  const DataView data(data_spec);
  const Moments moments = without_gil(threads, [&] {
    Moments gathered(data.sample());
    require_finite_unweighted_rows(data.sample());
    data.x->require_in_range(gathered.x, "X");
    data.y->require_in_range(gathered.y, "y");
    return gathered;
  });
  const auto weights = data_spec.attr("weights").cast<std::optional<Doubles>>();
  CompensatedSum total;
  if (weights) {
    for (const double weight : span_of(*weights)) total += weight;
  }
  return arrays_of(moments, weights ? total.value : real(data.y->rows()));
}

py::dict merge(const py::list& arrays) {
  std::vector<Moments> parts;
  parts.reserve(arrays.size());
  std::vector<Moments::Weighted> terms;
  double total = 0;
  for (const py::handle part : arrays) {
    terms.push_back({&parts.emplace_back(moments_of(part)), part["weight"].cast<double>()});
    total += terms.back().weight;
  }
  return arrays_of(without_gil(1, [&] { return Moments(terms); }), total);
}

Doubles errors(const py::dict& arrays, const Doubles& coefs, const Doubles& intercepts) {
  const Moments moments = moments_of(arrays);
  const Indices all = all_indices(moments.products.cols);
  const Index targets = intercepts.shape(1);
  const std::span levels = span_of(intercepts);
  const double* first = coefs.data();
  Doubles squares({intercepts.shape(0), targets});
  double* out = squares.mutable_data();
  without_gil(1, [&] {
    for (Index k = 0; k < std::ssize(levels); ++k) {
      checkpoint();
      out[k] = moments.error_of(k % targets, all, first + k * std::ssize(all), levels[k]).value;
    }
  });
  return squares;
}

// Calls work(glm) on one chunk, about the origins that all chunks share.
template <class Work>
auto on_chunk(py::handle data_spec, py::handle loss_spec, const Doubles& summary, Work work) {
  const DataView data(data_spec);
  const LossView loss(loss_spec, data);
  const Chunks all{summary_of(summary, 0, summary.shape(1)), {}, {}, {}};
  return without_gil(1, [&] {
    return work(Glm(*data.x, loss.glm_response(), data.weights, loss.fit_intercept, &all));
  });
}

py::tuple glm_sums(py::handle data, py::handle loss, const Doubles& summary, const Doubles& coefs,
                   const Doubles& move, const Doubles& directions) {
  const NewtonSums sums = on_chunk(data, loss, summary, [&](const Glm& glm) {
    return glm.sums(coefs.data(), move.data(), view_of(directions));
  });
  return py::make_tuple(packed({static_cast<const Sums*>(&sums), 1}), as_rows(sums.hessian),
                        sums.step_size);
}

py::tuple glm_slopes(py::handle data, py::handle loss, const Doubles& summary,
                     const Doubles& points) {
  return py::make_tuple(packed(on_chunk(
      data, loss, summary, [&](const Glm& glm) { return glm.slopes_at(view_of(points)); })));
}

}  // namespace

void bind_chunks(py::module_& module) {
  module.def("gather_moments", gather);
  module.def("merge_moments", merge);
  module.def("moment_errors", errors);
  module.def("glm_sums", glm_sums);
  module.def("glm_slopes", glm_slopes);
}

}  // namespace regfast::python
