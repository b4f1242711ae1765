// Views of Python's arrays for the core, and copies of the core's results for Python.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>
#include <variant>

#include "core/run.hpp"
#include "fit/path.hpp"
#include "quadratic/panels.hpp"

namespace regfast::python {

namespace py = pybind11;

using Doubles = py::array_t<double, py::array::c_style>;
using Columns = py::array_t<double, py::array::f_style>;

inline const double* data_or_null(const std::optional<Doubles>& array) {
  return array ? array->data() : nullptr;
}

template <class T>
std::span<const T> span_of(const py::array_t<T, py::array::c_style>& array) {
  return {array.data(), array.data() + array.size()};
}

// The array as a block with a column for each of its rows, and a copy the other way.
Block rows_of(Doubles& array);
Doubles as_rows(ConstBlock block);

// Views of X, Y and the weights, which must outlive them. X is an array, or the tuple
// (data, indices, indptr, n_rows).
struct Inputs {
  Inputs(const py::object& matrix, const Columns& targets,
         const std::optional<Doubles>& raw_weights);
  Sample sample() const { return {*x, *y, weights}; }

  std::unique_ptr<Matrix> x;
  std::unique_ptr<Matrix> y;
  Weights weights;
};

// A count or the values.
using Alphas = std::variant<py::int_, Doubles>;
Grid grid_of(const Alphas& alphas, double ratio);

// An array of field(item) for each item.
template <class T, class Items, class Field>
py::array_t<T> collect(const Items& items, Field field) {
  py::array_t<T> array(std::ssize(items));
  std::ranges::transform(items, array.mutable_data(), field);
  return array;
}

// Runs `work` on up to `threads` threads without the GIL. Python's signal handlers run meanwhile,
// and an exception from one, such as KeyboardInterrupt, ends the work.
template <class Work>
auto without_gil(int threads, Work work, const py::object& progress = py::none()) {
  const py::gil_scoped_release release;
  const Run run(threads, [&](Index done) {
    const py::gil_scoped_acquire acquire;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!progress.is_none()) progress(done);
  });
  return work();
}

void bind_paths(py::module_& module);
void bind_ridge(py::module_& module);

}  // namespace regfast::python
