// Leaving Python for the core and coming back, also while the interpreter exits.
//
// Before 3.14, Python ends a daemon thread that asks for the GIL too late. That would unwind the
// core's frames under its workers, and abort. Here such a thread is parked instead, as in 3.14.
//
// In free-threaded Python, to hold the GIL is only to be attached to the interpreter. Other threads
// are attached too, so nothing here or in the bindings may use it as a lock.
#pragma once

#include <pybind11/pybind11.h>

#include <cstdint>
#include <vector>

#include "core/run.hpp"

namespace regfast::python {

namespace py = pybind11;

// Lets go of the GIL while it lives.
class GilRelease {
 public:
  GilRelease();
  GilRelease(const GilRelease&) = delete;
  ~GilRelease();

 private:
  PyThreadState* state_;
};

// Holds the GIL while it lives, on any thread of a run.
class GilHold {
 public:
  GilHold();
  GilHold(const GilHold&) = delete;
  ~GilHold();

 private:
  PyGILState_STATE state_;
};

// Calls Python from within a run. The GIL must be held, though `function` may let go of it.
py::object call_back(py::handle function, const py::tuple& arguments);

// Runs Python's signal handlers, and tells `progress`, unless it is None, how much is done.
void poll(py::handle progress, Index done);

// Some BLAS libraries keep a thread limit for each thread, which a new one does not inherit.
// These are the addresses of their functions `void(int)` that set it.
void set_blas_setters(std::vector<std::uintptr_t> addresses);

// Returns what holds those libraries to one thread on the thread that calls it.
std::function<void()> serial_blas();

// Runs `work` on up to `threads` threads without the GIL. Python's signal handlers run meanwhile,
// and an exception from one, such as KeyboardInterrupt, ends the work.
template <class Work>
auto without_gil(int threads, Work work, const py::object& progress = py::none()) {
  auto start_worker = serial_blas();
  const GilRelease release;
  const Run run(threads, [&](Index done) { poll(progress, done); }, std::move(start_worker));
  return work();
}

}  // namespace regfast::python
