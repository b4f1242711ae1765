#include "matrix/factor.hpp"

#include <algorithm>
#include <array>

#include "core/run.hpp"
#include "linalg/products.hpp"

namespace regfast {
namespace {

// Rows between two checkpoints, and in one task.
constexpr Index kPiece = 1 << 14;

// sum_k v[rows[k]], in runs that are added with compensation.
double gather_sum(std::span<const std::int32_t> rows, const double* v) {
  CompensatedSum total;
  for (Index first = 0; first < std::ssize(rows); first += kRun) {
    std::array<double, 4> chains{};
    const Index end = std::min(first + kRun, std::ssize(rows));
    Index k = first;
    for (; k + 4 <= end; k += 4) {
      for (Index c = 0; c < 4; ++c) chains[c] += v[rows[k + c]];
    }
    for (; k < end; ++k) chains[0] += v[rows[k]];
    total += (chains[0] + chains[1]) + (chains[2] + chains[3]);
  }
  return total.value;
}

}  // namespace

// A counting sort.
std::span<const std::int32_t> Factor::rows_of(Index j) const {
  const auto sort = [&](const auto* codes) {
    auto levels = std::make_unique<Levels>(Levels{Indices(cols() + 2, 0), {}});
    Indices& starts = levels->starts;
    for (Index i = 0; i < rows(); ++i) ++starts[codes[i] + 2];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    levels->rows.resize(rows());
    for (Index i = 0; i < rows(); ++i) {
      if (i % kPiece == 0) checkpoint();
      levels->rows[starts[codes[i] + 1]++] = static_cast<std::int32_t>(i);
    }
    return levels;
  };
  const auto& [starts, sorted] = levels_.get([&] { return with_codes(sort); });
  return {sorted.data() + starts[j], sorted.data() + starts[j + 1]};
}

template <class Visit>
void Factor::for_entries(Index j, double origin, Visit visit) const {
  if (origin == 0) {
    for (const Index i : rows_of(j)) visit(i, 1.0);
    return;
  }
  with_codes([&](const auto* codes) {
    for (Index i = 0; i < rows(); ++i) visit(i, (codes[i] == j ? 1 : 0) - origin);
  });
}

void Factor::write_codes(IndexSpan chosen, Index first, const std::int64_t* places,
                         std::int32_t* out) const {
  with_codes([=](const auto* codes) {
    for (Index r = 0; r < std::ssize(chosen); ++r)
      out[places[r]] = static_cast<std::int32_t>(first + codes[chosen[r]]);
  });
}

double Factor::at(Index i, Index j) const {
  return with_codes([=](const auto* codes) { return codes[i] == j ? 1.0 : 0.0; });
}

void Factor::list(Index j, double origin, std::vector<Entry>& out) const {
  out.clear();
  for_entries(j, origin, [&](Index i, double x) { out.push_back({i, x}); });
}

double Factor::dot(Index j, double origin, const double* v) const {
  return power_sums(j, origin, v).linear;
}

PowerSums Factor::power_sums(Index j, double origin, const double* v) const {
  if (origin == 0) {
    const double total = gather_sum(rows_of(j), v);
    return {total, total};
  }
  CompensatedSum linear;
  CompensatedSum squares;
  for_entries(j, origin, [&](Index i, double x) {
    linear += v[i] * x;
    squares += v[i] * x * x;
  });
  return {linear.value, squares.value};
}

void Factor::add_column(Index j, double origin, double scale, const double* weights,
                        double* v) const {
  if (weights == nullptr) {
    for_entries(j, origin, [=](Index i, double x) { v[i] += scale * x; });
  } else {
    for_entries(j, origin, [=](Index i, double x) { v[i] += scale * weights[i] * x; });
  }
}

void Factor::pack(IndexSpan chosen, const double* scales, Index first, const double* origin,
                  Block out) const {
  for (Index c = 0; c < out.cols; ++c) {
    std::fill_n(out.column(c), whole_lines(out.rows), 0.0);
    if (origin[first + c] != 0) axpy(-origin[first + c], scales, out.rows, out.column(c));
  }
  with_codes([&](const auto* codes) {
    for (Index r = 0; r < out.rows; ++r) {
      const Index j = codes[chosen[r]];
      if (first <= j && j < first + out.cols) out(r, j - first) = (1 - origin[j]) * scales[r];
    }
  });
}

void Factor::add_all(const double* origin, const double* coefs, double* v) const {
  const double shift = regfast::dot(origin, coefs, cols());
  parallel_ranges(rows(), kPiece, pass_cost(), [&](Index top, Index height) {
    with_codes([&](const auto* codes) {
      for (Index i = top; i < top + height; ++i) v[i] += coefs[codes[i]] - shift;
    });
  });
}

void Factor::project(IndexSpan chosen, IndexSpan columns, const double* origin, ConstBlock b,
                     Block out) const {
  columns = columns.first(b.rows);
  Vector shifts(b.cols, 0.0);
  for (Index k = 0; k < b.rows; ++k) {
    for (Index c = 0; origin[columns[k]] != 0 && c < b.cols; ++c)
      shifts[c] += origin[columns[k]] * b(k, c);
  }
  with_codes([&](const auto* codes) {
    for (Index r = 0; r < out.cols; ++r) {
      const Index level = codes[chosen[r]];
      const Index k = std::ranges::lower_bound(columns, level) - columns.begin();
      const bool is_listed = k < b.rows && columns[k] == level;
      for (Index c = 0; c < b.cols; ++c) out(c, r) = (is_listed ? b(k, c) : 0) - shifts[c];
    }
  });
}

}  // namespace regfast
