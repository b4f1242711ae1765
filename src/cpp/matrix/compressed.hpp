// Compressed sparse columns, and their products with dense vectors.
//
// Gathering needs no partial sums, so threads can share it freely. X'V gathers along the columns of
// X, and X B along those of a transposed copy.
#pragma once

#include <cstdint>
#include <numeric>

#include "core/run.hpp"
#include "linalg/kernels.hpp"

namespace regfast {

template <class T>
struct SparseColumn {
  const T* values;
  const std::int32_t* indices;
  Index size;
};

// A view of a matrix S.
template <class T>
struct Compressed {
  const T* values;
  const std::int32_t* indices;  // rising strictly within a column
  const std::int64_t* starts;
  Index rows;
  Index cols;

  Index entries() const { return starts[cols]; }
  SparseColumn<T> column(Index j) const {
    return {values + starts[j], indices + starts[j], starts[j + 1] - starts[j]};
  }

  // out += S'in, in one pass over S. Rows of `in` whose `skipped` is not zero count as zeros.
  void add_transposed_product(ConstBlock in, const double* skipped, Block out) const;
};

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

// The transpose of a matrix, in arrays of its own.
template <class T>
class TransposedCopy : public Compressed<T> {
 public:
  // for_entries(j, visit) calls visit(i, x_ij) on the entries of column j.
  template <class ForEntries>
  TransposedCopy(Index n, Index p, ForEntries for_entries) : starts_(n + 2, 0) {
    const auto for_all = [&](auto visit) {
      for (Index j = 0; j < p; ++j) {
        if (j % kRun == 0) checkpoint();
        for_entries(j, [&](Index i, double x) { visit(i, j, x); });
      }
    };
    for_all([&](Index i, Index /*j*/, double /*x*/) { ++starts_[i + 2]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    indices_.resize(starts_.back());
    values_.resize(starts_.back());
    for_all([&](Index i, Index j, double x) {
      const Index place = starts_[i + 1]++;
      indices_[place] = static_cast<std::int32_t>(j);
      values_[place] = static_cast<T>(x);
    });
    Compressed<T>::operator=({values_.data(), indices_.data(), starts_.data(), p, n});
  }
  TransposedCopy(const TransposedCopy&) = delete;
  TransposedCopy& operator=(const TransposedCopy&) = delete;

 private:
  std::vector<std::int64_t> starts_;
  Buffer<std::int32_t> indices_;
  Buffer<T> values_;
};

}  // namespace regfast
