#include "python/gil.hpp"

#include <mutex>
#include <utility>

namespace regfast::python {
namespace {

// Python cannot pause a thread while it holds this, so a fork never finds it locked.
std::mutex blas_mutex;
std::vector<std::uintptr_t> blas_setters;

// Whether this is the thread that ends the interpreter, where a finaliser may still fit.
thread_local bool is_finalising = false;

// Makes a call to Python's C API that may wait for the GIL. Only the thread's end can throw there.
template <class Call>
auto park_if_too_late(Call call) {
  try {
    if (Py_IsInitialized() != 0 || is_finalising) return call();
  } catch (...) {
    park();
  }
  park();
}

}  // namespace

GilRelease::GilRelease() {
  is_finalising = Py_IsInitialized() == 0;
  state_ = PyEval_SaveThread();
}

GilRelease::~GilRelease() {
  park_if_too_late([&] { PyEval_RestoreThread(state_); });
}

GilHold::GilHold() : state_(park_if_too_late(PyGILState_Ensure)) {}

GilHold::~GilHold() { PyGILState_Release(state_); }

py::object call_back(py::handle function, const py::tuple& arguments) {
  PyObject* result =
      park_if_too_late([&] { return PyObject_CallObject(function.ptr(), arguments.ptr()); });
  if (result == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

void poll(py::handle progress, Index done) {
  const GilHold hold;
  if (park_if_too_late(PyErr_CheckSignals) != 0) throw py::error_already_set();
  if (!progress.is_none()) call_back(progress, py::make_tuple(done));
}

void set_blas_setters(std::vector<std::uintptr_t> addresses) {
  const std::scoped_lock lock(blas_mutex);
  blas_setters = std::move(addresses);
}

std::function<void()> serial_blas() {
  const std::scoped_lock lock(blas_mutex);
  return [setters = blas_setters] {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): ctypes gives an address as a number
    for (const std::uintptr_t address : setters) reinterpret_cast<void (*)(int)>(address)(1);
  };
}

}  // namespace regfast::python
