#include <new>

#include "core/types.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace regfast {
namespace {

constexpr std::align_val_t kAlignment{kLine * sizeof(double)};

}  // namespace

void* allocate_lines(std::size_t bytes) {
  void* memory = ::operator new(bytes, kAlignment);
#ifdef __linux__
  // Faulting in a large matrix one small page at a time costs more than filling it.
  constexpr std::size_t kHugePage = 2 << 20;
  const std::size_t skip = -reinterpret_cast<std::size_t>(memory) % kHugePage;
  if (bytes >= skip + kHugePage) {
    madvise(static_cast<char*>(memory) + skip, (bytes - skip) / kHugePage * kHugePage,
            MADV_HUGEPAGE);
  }
#endif
  return memory;
}

void release_lines(void* memory) noexcept { ::operator delete(memory, kAlignment); }

}  // namespace regfast
