#include "python/arrays.hpp"

namespace regfast::python {
namespace {

template <class T>
std::unique_ptr<Matrix> view(const py::object& x, const py::array& values) {
  const auto* data = static_cast<const T*>(values.data());
  if (!py::isinstance<py::tuple>(x)) {
    constexpr auto kSize = static_cast<Index>(sizeof(T));
    return dense_matrix(data, values.shape(0), values.shape(1), values.strides(0) / kSize,
                        values.strides(1) / kSize);
  }
  const py::tuple parts = x;
  const py::array indices = parts[1];
  const py::array starts = parts[2];
  return sparse_matrix(data, static_cast<const std::int32_t*>(indices.data()),
                       static_cast<const std::int64_t*>(starts.data()), parts[3].cast<Index>(),
                       starts.size() - 1);
}

}  // namespace

std::unique_ptr<Matrix> matrix_of(const py::object& x) {
  const py::array values = py::isinstance<py::tuple>(x) ? py::object(py::tuple(x)[0]) : x;
  return values.itemsize() == sizeof(float) ? view<float>(x, values) : view<double>(x, values);
}

}  // namespace regfast::python
