#include "linalg/jacobi_damping.hpp"

#include <algorithm>

namespace regfast {
namespace {

// The effective columns for each row. More evens out the columns better, and scatters the null
// space more.
constexpr double kEffectiveShare = 0.2;
// Of a fixed-point iteration, which falls to t from above.
constexpr int kSteps = 4;

}  // namespace

double jacobi_damping(std::span<const double> v, std::span<const double> d, Index rows) {
  Vector ratios;
  for (Index j = 0; j < std::ssize(v); ++j) {
    if (v[j] > 0 && d[j] > 0) ratios.push_back(v[j] / d[j]);
  }
  if (std::ssize(ratios) <= rows) return 0;
  // The largest columns count at most one each, and the others at most ratio / t.
  const double wanted = kEffectiveShare * real(rows);
  const auto others = ratios.begin() + static_cast<Index>(wanted / 2);
  std::ranges::nth_element(ratios, others, std::greater());
  double t = std::reduce(others, ratios.end()) / (wanted / 2);
  for (int step = 0; step < kSteps; ++step) {
    t *= std::transform_reduce(ratios.begin(), ratios.end(), 0.0, std::plus(),
                               [&](double ratio) { return ratio / (ratio + t); }) /
         wanted;
  }
  return t;
}

}  // namespace regfast
