#include "quadratic/quadratic.hpp"

#include "linalg/products.hpp"

namespace regfast {

void HessianView::gather_lower(IndexSpan columns, Block out) const {
  constexpr Index kStrip = 4 * kLine;
  parallel_ranges(out.cols, kStrip, square(real(out.cols)) * cost::kStreamed,
                  [&](Index first, Index count) {
                    const Index end = first + count;
                    const Array upper(end, count);
                    for (Index c = 0; c < count; ++c)
                      gather(columns[first + c], columns.first(end), upper.column(c));
                    transpose(upper, out.part(first, 0, count, end));
                  });
}

void Quadratic::rough_product(IndexSpan columns, const double* z, double* out) {
  if (rows() != nullptr) {
    hessian_product(columns, z, out);
    return;
  }
  const HessianView view = hessian(columns);
  Vector entries(view.is_whole && 4 * std::ssize(columns) > size() ? size() : 0, 0.0);
  if (entries.empty()) {
    entries.resize(columns.size());
    for (const Index j : columns) {
      view.gather(j, columns, entries.data());
      *out++ = dot(entries.data(), z, std::ssize(columns));
    }
    return;
  }
  for (const Index j : columns) entries[view.slots[j]] = *z++;
  parallel_items(
      std::ssize(columns), real(std::ssize(columns) * size()) * cost::kCached,
      [&](Index k) { out[k] = dot(view.entries[view.slots[columns[k]]], entries.data(), size()); });
}

Quadratic::Preconditioner Quadratic::preconditioner(IndexSpan columns, const Vector& l2) {
  Vector inverse(columns.size());
  for (Index k = 0; k < std::ssize(columns); ++k) {
    const double diagonal = coordinate_curvature(columns[k]) + l2[k];
    inverse[k] = norm(columns[k]) > 0 && diagonal > 0 ? 1 / diagonal : 0;
  }
  return [inverse = std::move(inverse)](double* slopes) {
    scale_rows({slopes, std::ssize(inverse), 1, 0}, inverse.data());
  };
}

}  // namespace regfast
