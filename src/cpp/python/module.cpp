// The extension module. regfast/_regfast_core.pyi describes it.
#include <atomic>
#include <cstdlib>
#include <string>

#include "core/entry_error.hpp"
#include "core/trace.hpp"
#include "linalg/kernels.hpp"
#include "linalg/lapack.hpp"
#include "python/arrays.hpp"

namespace {

namespace py = pybind11;

std::atomic<int> thread_limit = 0;

void load_lapack() {
  regfast::lapack::load([](std::string_view library, std::string_view name) {
    const std::string module = "scipy.linalg.cython_" + std::string(library);
    const py::capsule routine =
        py::module_::import(module.c_str()).attr("__pyx_capi__")[py::str(name)];
    // The capsule's name is the routine's C signature.
    if (std::string_view(routine.name()).find(", int *") == std::string_view::npos) {
      throw py::import_error("regfast needs a SciPy whose " + module + " takes 32-bit integers.");
    }
    return routine.get_pointer();
  });
}

void translate(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const regfast::EntryError& error) {
    const py::object type = py::module_::import("regfast._base.errors").attr("EntryError");
    py::set_error(type, type(error.subject, error.what(), error.row, error.column, error.advice));
  }
}

py::dict trace() {
  py::dict totals;
  regfast::Trace::for_each(
      [&](std::string_view name, regfast::Index total) { totals[py::str(name)] = total; });
  return totals;
}

}  // namespace

// threadpoolctl finds these in the shared library.
extern "C" PYBIND11_EXPORT int regfast_get_thread_limit() { return thread_limit; }
extern "C" PYBIND11_EXPORT void regfast_set_thread_limit(int limit) { thread_limit = limit; }

PYBIND11_MODULE(_regfast_core, module, py::mod_gil_not_used()) {
  load_lapack();
  Py_AtExit(regfast::lapack::close);
  const char* forced = std::getenv("REGFAST_SIMD");  // NOLINT(concurrency-mt-unsafe): read once
  const bool is_forced = forced != nullptr && *forced != '\0';
  regfast::use_instruction_set(is_forced ? forced : regfast::instruction_sets().back());

  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature
  py::register_local_exception_translator([](std::exception_ptr thrown) { translate(thrown); });
  module.def("instruction_set", [] { return regfast::kernels().name; });
  module.def("instruction_sets", regfast::instruction_sets);
  module.def("trace", trace);
  module.def("thread_limit", regfast_get_thread_limit);
  module.def("set_blas_setters", regfast::python::set_blas_setters);
  module.def("forget_blas_calls", regfast::lapack::forget_calls);
  regfast::python::bind_paths(module);
  regfast::python::bind_folds(module);
  regfast::python::bind_ridge(module);
  regfast::python::bind_chunks(module);
  regfast::python::bind_hinge(module);
  regfast::python::bind_survival(module);
}
