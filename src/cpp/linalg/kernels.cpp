// Chooses the table of kernels that suits the processor.
#include "linalg/kernels.hpp"

#include <xsimd/xsimd.hpp>

#include <stdexcept>

namespace regfast {

namespace baseline {
extern const Kernels table;
}
namespace avx2 {
extern const Kernels table;
}
namespace avx512 {
extern const Kernels table;
}

namespace {

const Kernels* chosen = &baseline::table;

std::vector<const Kernels*> runnable() {
  std::vector<const Kernels*> tables{&baseline::table};
#ifdef REGFAST_X86
  const auto processor = xsimd::available_architectures();
  if (processor.fma3_avx2) tables.push_back(&avx2::table);
  if (processor.avx512bw) tables.push_back(&avx512::table);
#endif
  return tables;
}

}  // namespace

const Kernels& kernels() { return *chosen; }

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const Kernels* table : runnable()) names.emplace_back(table->name);
  return names;
}

void use_instruction_set(std::string_view name) {
  std::string choices;
  for (const Kernels* table : runnable()) {
    if (name == table->name) {
      chosen = table;
      return;
    }
    choices += std::string(" ") + table->name;
  }
  throw std::invalid_argument("REGFAST_SIMD is '" + std::string(name) +
                              "', but this processor can run only:" + choices);
}

}  // namespace regfast
