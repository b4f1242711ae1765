#include "python/arrays.hpp"

#include "linalg/products.hpp"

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

std::unique_ptr<Matrix> matrix_of(const py::object& x) {
  const py::array values = py::isinstance<py::tuple>(x) ? py::object(py::tuple(x)[0]) : x;
  return values.itemsize() == sizeof(float) ? view<float>(x, values) : view<double>(x, values);
}

}  // namespace

Block rows_of(Doubles& array) {
  const Index length = array.size() / std::max<Index>(array.shape(0), 1);
  return {array.mutable_data(), length, array.shape(0), length};
}

Doubles as_rows(ConstBlock block) {
  Doubles array({block.cols, block.rows});
  copy(block, rows_of(array));
  return array;
}

Inputs::Inputs(const py::object& matrix, const Columns& targets,
               const std::optional<Doubles>& raw_weights)
    : x(matrix_of(matrix)),
      y(dense_matrix({targets.data(), targets.shape(0), targets.shape(1), targets.shape(0)})),
      weights(Weights::normalised(data_or_null(raw_weights), x->rows())) {}

Grid grid_of(const Alphas& alphas, double ratio) {
  if (const auto* values = std::get_if<Doubles>(&alphas)) return {span_of(*values), 0, ratio};
  return {{}, std::get<py::int_>(alphas).cast<Index>(), ratio};
}

}  // namespace regfast::python
