// Views of NumPy's arrays for the core, and copies of the core's results for Python.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <array>
#include <atomic>

#include "linalg/products.hpp"
#include "python/gil.hpp"

namespace regfast::python {

using namespace py::literals;

using Doubles = py::array_t<double, py::array::c_style>;
using Integers = py::array_t<std::int64_t, py::array::c_style>;
using Columns = py::array_t<double, py::array::f_style>;

template <std::size_t kSize>
struct Literal {
  // NOLINTNEXTLINE(misc-explicit-constructor, *-avoid-c-arrays): it is made from a string literal.
  constexpr Literal(const char (&text)[kSize]) : letters(std::to_array(text)) {}
  std::array<char, kSize> letters;
};

// "name"_key is a Python string that is made once. Making and hashing one for each field of each
// call would take a tenth of the time of a small fit.
template <Literal kName>
py::handle operator""_key() {
  // Threads that race to make it get the same interned string, so none has to wait.
  static constinit std::atomic<PyObject*> made = nullptr;
  PyObject* key = made;
  if (key == nullptr) {
    key = PyUnicode_InternFromString(kName.letters.data());
    if (key == nullptr) throw py::error_already_set();
    made = key;
  }
  return key;
}

template <class T>
std::span<const T> span_of(const py::array_t<T, py::array::c_style>& array) {
  return {array.data(), array.data() + array.size()};
}

// The array as a block with a column for each of its rows.
inline ConstBlock view_of(const Doubles& array) {
  const Index length = array.size() / std::max<Index>(array.shape(0), 1);
  return {array.data(), length, array.shape(0), length};
}

inline Block rows_of(Doubles& array) {
  const ConstBlock shape = view_of(array);
  return {array.mutable_data(), shape.rows, shape.cols, shape.stride};
}

// A copy of the block with a row for each of its columns.
inline Doubles as_rows(ConstBlock block) {
  Doubles array({block.cols, block.rows});
  copy(block, rows_of(array));
  return array;
}

// An array of field(item) for each item.
template <class T, class Items, class Field = std::identity>
py::array_t<T> collect(const Items& items, Field field = {}) {
  py::array_t<T> array(std::ssize(items));
  std::ranges::transform(items, array.mutable_data(), field);
  return array;
}

// The part of Python's `Fits` that every solver reports.
template <class Report>
py::dict fits_of(const std::vector<Report>& reports) {
  py::dict fits;
  fits["kkt"_key] = collect<double>(reports, &Report::kkt);
  fits["converged"_key] = collect<bool>(reports, &Report::converged);
  fits["n_iter"_key] = collect<std::int64_t>(reports, &Report::iterations);
  fits["term_sizes"_key] = collect<double>(reports, &Report::term_size);
  return fits;
}

void bind_paths(py::module_& module);
void bind_folds(py::module_& module);
void bind_ridge(py::module_& module);
void bind_chunks(py::module_& module);
void bind_hinge(py::module_& module);
void bind_survival(py::module_& module);

}  // namespace regfast::python
