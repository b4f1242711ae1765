#include "loss/family.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace regfast {

double Family::typical_offset(const double* offsets, const double* weights, Index count) const {
  Vector counted;
  for (Index i = 0; i < count; ++i) {
    if (weights[i] > 0) counted.push_back(offsets[i]);
  }
  const auto middle = counted.begin() + std::ssize(counted) / 2;
  std::ranges::nth_element(counted, middle);
  return *middle;
}

std::unique_ptr<Family> family_named(std::string_view name, Index classes) {
  if (name == "binomial") return binomial_family(classes);
  if (name == "multinomial") return multinomial_family(classes);
  if (name == "poisson") return poisson_family(classes);
  if (name == "squared_hinge") return squared_hinge_family(classes);
  throw std::invalid_argument("There is no family '" + std::string(name) + "'.");
}

}  // namespace regfast
