// A wide sparse matrix copied row by row. Its columns are too short to read at speed, and its rows
// can be shared between threads.
#pragma once

#include <cstdint>
#include <numeric>

#include "core/cost.hpp"
#include "core/run.hpp"

namespace regfast {

// sum_k values[k] v[indices[k]], in short chains that hide the latency of each addition.
template <class T>
double gather_dot(const T* values, const std::int32_t* indices, Index size, const double* v) {
  double even = 0;
  double odd = 0;
  const Index whole = size - size % 4;
  for (Index k = 0; k < whole; k += 4) {
    even += values[k] * v[indices[k]] + values[k + 1] * v[indices[k + 1]];
    odd += values[k + 2] * v[indices[k + 2]] + values[k + 3] * v[indices[k + 3]];
  }
  for (Index k = whole; k < size; ++k) even += values[k] * v[indices[k]];
  return even + odd;
}

template <class T>
class RowCopy {
 public:
  RowCopy(const T* values, const std::int32_t* rows, const std::int64_t* starts, Index n, Index p)
      : starts_(n + 2, 0), columns_(starts[p]), values_(starts[p]) {
    for (Index k = 0; k < starts[p]; ++k) ++starts_[rows[k] + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (Index j = 0; j < p; ++j) {
      if (j % 1024 == 0) checkpoint();
      for (Index k = starts[j]; k < starts[j + 1]; ++k) {
        const Index place = starts_[rows[k] + 1]++;
        columns_[place] = static_cast<std::int32_t>(j);
        values_[place] = values[k];
      }
    }
    starts_.pop_back();
  }

  const T* values() const { return values_.data(); }
  const std::int32_t* columns() const { return columns_.data(); }
  const std::int64_t* starts() const { return starts_.data(); }

  // v += X coefs
  void add(const double* coefs, double* v) const {
    parallel_ranges(rows(), 128, real(starts_.back()) * cost::kSparse, [&](Index top, Index count) {
      for (Index i = top; i < top + count; ++i) {
        const Index k = starts_[i];
        v[i] += gather_dot(values_.data() + k, columns_.data() + k, starts_[i + 1] - k, coefs);
      }
    });
  }

  // out += X'v
  void add_dots(const double* v, double* out) const {
    for (Index i = 0; i < rows(); ++i) {
      if (i % 1024 == 0) checkpoint();
      const double scale = v[i];
      for (Index k = starts_[i]; k < starts_[i + 1]; ++k) out[columns_[k]] += scale * values_[k];
    }
  }

 private:
  Index rows() const { return std::ssize(starts_) - 1; }

  std::vector<std::int64_t> starts_;
  Buffer<std::int32_t> columns_;
  Buffer<T> values_;
};

}  // namespace regfast
