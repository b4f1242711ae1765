#include "python/specs.hpp"

#include <bit>

#include "matrix/converted.hpp"
#include "matrix/factor.hpp"
#include "matrix/hstack.hpp"

namespace regfast::python {
namespace {

template <class T>
std::unique_ptr<Matrix> dense_view(const py::array& x) {
  constexpr auto kSize = static_cast<Index>(sizeof(T));
  return dense_matrix(static_cast<const T*>(x.data()), x.shape(0), x.shape(1), x.strides(0) / kSize,
                      x.strides(1) / kSize);
}

template <class T>
std::unique_ptr<Matrix> converted_view(const py::array& x) {
  return converted_matrix(convert<T>, static_cast<const std::byte*>(x.data()), x.shape(0),
                          x.shape(1), x.strides(0), x.strides(1));
}

std::unique_ptr<Matrix> array_view(const py::array& x) {
  using View = std::unique_ptr<Matrix> (*)(const py::array&);
  using BySize = std::array<View, 4>;  // of 1, 2, 4 and 8 bytes
  constexpr BySize kFloats{nullptr, converted_view<Half>, dense_view<float>, dense_view<double>};
  constexpr BySize kSigned{dense_view<std::int8_t>, converted_view<std::int16_t>,
                           converted_view<std::int32_t>, converted_view<std::int64_t>};
  constexpr BySize kUnsigned{dense_view<std::uint8_t>, converted_view<std::uint16_t>,
                             converted_view<std::uint32_t>, converted_view<std::uint64_t>};
  const auto size = std::countr_zero(static_cast<unsigned>(x.itemsize()));
  const char kind = x.dtype().kind();
  if (kind == 'f') return kFloats.at(size)(x);
  return (kind == 'i' ? kSigned : kUnsigned).at(size)(x);
}

template <class T>
std::unique_ptr<Factor> factor_view(const py::array& codes, Index levels) {
  return std::make_unique<Factor>(std::span(static_cast<const T*>(codes.data()), codes.size()),
                                  levels);
}

template <class T>
Compressed<T> compressed_view(py::handle csc) {
  const py::array data = csc.attr("data"_key);
  const py::array indices = csc.attr("indices"_key);
  const py::array starts = csc.attr("indptr"_key);
  return {static_cast<const T*>(data.data()), static_cast<const std::int32_t*>(indices.data()),
          static_cast<const std::int64_t*>(starts.data()), csc.attr("n_rows"_key).cast<Index>(),
          starts.size() - 1};
}

template <class T>
std::unique_ptr<Matrix> sparse_view(py::handle csc) {
  const py::object rows = csc.attr("transposed"_key);
  return sparse_matrix(compressed_view<T>(csc),
                       rows.is_none() ? std::nullopt : std::optional(compressed_view<T>(rows)));
}

bool is_single(const py::array& values) { return values.itemsize() == sizeof(float); }

ConstBlock block_of(const Columns& array) {
  return {array.data(), array.shape(0), array.shape(1), array.shape(0)};
}

template <class T>
std::unique_ptr<Matrix> zeros(Index rows, Index cols) {
  static constexpr T kZero = 0;
  return dense_matrix(&kZero, rows, cols, 0, 0);
}

// The inverse of `packed`.
std::vector<Sums> unpacked(ConstBlock table, Index size) {
  std::vector<Sums> all(table.cols);
  for (Index c = 0; c < table.cols; ++c) {
    const double* values = table.column(c);
    all[c] = {values[0], {values + 1, values + 1 + size}, {values + 1 + size, values + table.rows}};
  }
  return all;
}

// Holds the functions by reference, so that copies need no GIL.
Chunks chunks_of(Summary columns, py::handle sums, py::handle slopes) {
  const auto ask = [sums](const Vector& coefs, const Vector& move, ConstBlock directions) {
    const GilHold hold;
    auto [first_order, hessian, step_size] =
        call_back(sums, py::make_tuple(collect<double>(coefs), collect<double>(move),
                                       as_rows(directions)))
            .cast<std::tuple<Doubles, Doubles, double>>();
    return NewtonSums{unpacked(view_of(first_order), std::ssize(coefs))[0],
                      copy_of(view_of(hessian)), step_size};
  };
  return {std::move(columns),
          [ask](const Vector& coefs, const Vector& move) { return ask(coefs, move, {}); },
          [slopes](ConstBlock points) {
            const GilHold hold;
            const auto table = call_back(slopes, py::make_tuple(as_rows(points))).cast<Doubles>();
            return unpacked(view_of(table), points.rows);
          },
          [ask](const Vector& coefs, ConstBlock v) {
            return ask(coefs, Vector(coefs.size(), 0.0), v).hessian;
          }};
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): the parts of a stack are no stacks.
std::unique_ptr<Matrix> matrix_of(py::handle x) {
  if (py::isinstance<py::array>(x)) return array_view(py::reinterpret_borrow<py::array>(x));
  if (py::hasattr(x, "indptr"_key))
    return is_single(x.attr("data"_key)) ? sparse_view<float>(x) : sparse_view<double>(x);
  if (py::hasattr(x, "codes"_key)) {
    const py::array codes = x.attr("codes"_key);
    const auto levels = x.attr("n_levels"_key).cast<Index>();
    return codes.itemsize() == 1 ? factor_view<std::uint8_t>(codes, levels)
                                 : factor_view<std::int32_t>(codes, levels);
  }
  std::vector<std::unique_ptr<Matrix>> parts;
  for (const py::handle part : x.attr("parts"_key)) parts.push_back(matrix_of(part));
  return hstack(std::move(parts));
}

Doubles packed(std::span<const Sums> all) {
  Doubles table({std::ssize(all), 1 + std::ssize(all[0].slopes) + std::ssize(all[0].curvatures)});
  double* next = table.mutable_data();
  for (const Sums& sums : all) {
    *next++ = sums.loss;
    next = std::ranges::copy(sums.curvatures, std::ranges::copy(sums.slopes, next).out).out;
  }
  return table;
}

Summary summary_of(const Doubles& rows, Index first, Index count) {
  const auto row = [&](Index k) {
    const double* start = view_of(rows).column(k) + first;
    return Vector(start, start + count);
  };
  return {row(0), row(1), row(2)};
}

Moments moments_of(py::handle arrays) {
  const auto summary = arrays["summary"_key].cast<Doubles>();
  Moments moments;
  moments.products = copy_of(view_of(arrays["products"_key].cast<Doubles>()));
  const Index p = moments.products.cols;
  moments.x = summary_of(summary, 0, p);
  moments.y = summary_of(summary, p, moments.products.rows - p);
  moments.rows = arrays["rows"_key].cast<Index>();
  return moments;
}

Weights weights_of(py::handle spec, Index rows) {
  const auto weights = spec.attr("weights"_key).cast<std::optional<Doubles>>();
  return Weights::normalised(weights ? weights->data() : nullptr, rows);
}

DataView::DataView(py::handle spec)
    : targets(spec.attr("Y"_key)),
      offsets(spec.attr("offsets"_key).cast<std::optional<Columns>>()),
      y(dense_matrix(block_of(targets))),
      weights(weights_of(spec, y->rows())) {
  if (const py::object matrix = spec.attr("X"_key); !matrix.is_none()) {
    x = matrix_of(matrix);
    return;
  }
  for (const py::handle arrays : spec.attr("moments"_key)) {
    parts.push_back(moments_of(arrays));
    part_weights.push_back(arrays["weight"_key].cast<double>());
  }
  const Index p = parts[0].products.cols;
  x = spec.attr("is_single"_key).cast<bool>() ? zeros<float>(y->rows(), p)
                                              : zeros<double>(y->rows(), p);
  if (const py::object sums = spec.attr("sums"_key); !sums.is_none()) {
    chunks = chunks_of(parts[0].x, sums, py::object(spec.attr("slopes"_key)));
    parts.clear();
  }
}

LossView::LossView(py::handle spec, const DataView& data)
    : fit_intercept(spec.attr("fit_intercept"_key).cast<bool>()) {
  const auto name = spec.attr("name"_key).cast<std::string>();
  if (name == "gaussian") return;
  loss = make_loss({name, spec.attr("n_classes"_key).cast<Index>(),
                    spec.attr("parameters"_key).cast<std::map<std::string, double>>()});
  ConstBlock y = block_of(data.targets);
  if (loss->needs_logs()) y = y_with_logs = without_gil(1, [&] { return with_logs(y); });
  response.emplace(Response{*loss, y, data.offsets ? block_of(*data.offsets) : ConstBlock(),
                            spec.attr("intercept_scaling"_key).cast<double>()});
}

PathView::PathView(py::handle penalty, py::handle path) {
  spec.penalty = {.l1_ratio = penalty.attr("l1_ratio"_key).cast<double>(),
                  .standardize = penalty.attr("standardize"_key).cast<bool>(),
                  .factors = values_or_null(penalty.attr("factors"_key)),
                  .lower = values_or_null(penalty.attr("lower"_key)),
                  .upper = values_or_null(penalty.attr("upper"_key)),
                  .about_zero = penalty.attr("about_zero"_key).cast<bool>(),
                  .group_sizes = values_or_null(penalty.attr("group_sizes"_key)),
                  .group_ratio = penalty.attr("group_ratio"_key).cast<double>(),
                  .multi_task = penalty.attr("multi_task"_key).cast<bool>()};
  if (const py::object groups = penalty.attr("groups"_key); !groups.is_none())
    spec.penalty.groups = groups_.emplace(groups).data();
  if (const py::object matrix = penalty.attr("matrix"_key); !matrix.is_none())
    penalty_matrix = matrix_of(matrix);
  if (const py::object grid = path.attr("grid"_key); py::isinstance<py::int_>(grid)) {
    spec.grid = {.values = {},
                 .count = grid.cast<Index>(),
                 .ratio = path.attr("eps"_key).cast<double>(),
                 .is_open = path.attr("is_open"_key).cast<bool>()};
  } else {
    spec.grid.values = span_of(arrays_.emplace_back(grid));
  }
  spec.stopping = {path.attr("tol"_key).cast<double>(), path.attr("max_iter"_key).cast<Index>()};
  spec.most_nonzero = path.attr("max_nonzero"_key).cast<Index>();
  spec.relaxes = path.attr("relaxes"_key).cast<bool>();
}

const double* PathView::values_or_null(py::handle array) {
  return array.is_none() ? nullptr : arrays_.emplace_back(array.cast<Doubles>()).data();
}

}  // namespace regfast::python
