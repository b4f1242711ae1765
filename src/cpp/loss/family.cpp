#include "loss/family.hpp"

#include <stdexcept>
#include <string>

namespace regfast {

std::unique_ptr<Family> family_named(std::string_view name, Index classes) {
  if (name == "binomial") return binomial_family(classes);
  if (name == "multinomial") return multinomial_family(classes);
  if (name == "poisson") return poisson_family(classes);
  throw std::invalid_argument("There is no family '" + std::string(name) + "'.");
}

}  // namespace regfast
