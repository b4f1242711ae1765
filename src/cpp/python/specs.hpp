// The structs of regfast/_base/specs.py in the core's terms. Each view reads its struct by the
// names of the fields, and keeps alive the arrays that it points into.
#pragma once

#include <optional>

#include "data/moments.hpp"
#include "glm/glm.hpp"
#include "path/path.hpp"
#include "python/arrays.hpp"

namespace regfast::python {

// A view of an array, a `Csc` or an `Hstack`, which must outlive it.
std::unique_ptr<Matrix> matrix_of(py::handle x);
// A row for each: its loss, its slopes and its curvatures.
Doubles packed(std::span<const Sums> all);

// Copies of the arrays that stand for these in Python.
Summary summary_of(const Doubles& rows, Index first, Index count);
Moments moments_of(py::handle arrays);

// From the field `weights`, which is None for equal ones.
Weights weights_of(py::handle spec, Index rows);

// If the rows are not here, `x` has their columns, and as many rows of zeros as `y` has.
struct DataView {
  explicit DataView(py::handle spec);

  Sample sample() const { return {*x, *y, weights, parts.empty() ? nullptr : parts.data()}; }

  Columns targets;
  std::optional<Columns> offsets;
  std::vector<Moments> parts;
  Vector part_weights;
  std::optional<Chunks> chunks;
  std::unique_ptr<Matrix> x;
  std::unique_ptr<Matrix> y;
  Weights weights;
};

// Squared loss has a solver of its own, and so neither `loss` nor `response`.
struct LossView {
  LossView(py::handle spec, const DataView& data);

  // For the calls that only a GLM can make.
  const Response& glm_response() const {
    if (!response) throw py::value_error("This needs a loss other than squared loss.");
    return *response;
  }

  bool fit_intercept;
  std::unique_ptr<Loss> loss;
  Array y_with_logs;
  std::optional<Response> response;
};

class PathView {
 public:
  PathView(py::handle penalty, py::handle path);

  PathSpec spec{};
  std::unique_ptr<Matrix> penalty_matrix;

 private:
  const double* values_or_null(py::handle array);

  std::vector<Doubles> arrays_;
  std::optional<Integers> groups_;
};

}  // namespace regfast::python
