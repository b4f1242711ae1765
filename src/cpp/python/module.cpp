// The extension module. regfast/_regfast_core.pyi describes it.
#include <atomic>
#include <cstdlib>
#include <string>

#include "linalg/kernels.hpp"
#include "linalg/lapack.hpp"
#include "python/arrays.hpp"

namespace {

namespace py = pybind11;

std::atomic<int> thread_limit = 0;

void load_lapack() {
  const py::dict routines = py::module_::import("scipy.linalg.cython_lapack").attr("__pyx_capi__");
  regfast::lapack::load([&](std::string_view name) {
    const py::capsule routine = routines[py::str(name)];
    // The capsule's name is the C signature, and every routine ends on its status.
    if (!std::string_view(routine.name()).ends_with(", int *)")) {
      throw py::import_error("regfast needs a SciPy whose cython_lapack takes 32-bit integers.");
    }
    return routine.get_pointer();
  });
}

}  // namespace

// threadpoolctl finds these in the shared library.
extern "C" PYBIND11_EXPORT int regfast_get_thread_limit() { return thread_limit; }
extern "C" PYBIND11_EXPORT void regfast_set_thread_limit(int limit) { thread_limit = limit; }

PYBIND11_MODULE(_regfast_core, module) {
  load_lapack();
  const char* forced = std::getenv("REGFAST_SIMD");  // NOLINT(concurrency-mt-unsafe): under the GIL
  const bool is_forced = forced != nullptr && *forced != '\0';
  regfast::use_instruction_set(is_forced ? forced : regfast::instruction_sets().back());

  module.def("instruction_set", [] { return regfast::kernels().name; });
  module.def("instruction_sets", regfast::instruction_sets);
  module.def("thread_limit", regfast_get_thread_limit);
  regfast::python::bind_paths(module);
}
