#include <algorithm>
#include <new>
#include <utility>

#include "core/spare_blocks.hpp"
#include "core/types.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace regfast {
namespace {

constexpr std::size_t kLineBytes = kLine * sizeof(double);
// Smaller blocks stay with the allocator, and larger ones are too much to leave idle.
constexpr std::size_t kLeastSpare = std::size_t{64} << 10;
constexpr std::size_t kLargestSpare = std::size_t{16} << 20;

thread_local SpareBlocks* spare_blocks = nullptr;

#ifdef __SANITIZE_ADDRESS__  // which must know where a block ends
void* aligned_new(std::size_t bytes) { return ::operator new(bytes, std::align_val_t{kLineBytes}); }
void aligned_delete(void* memory) noexcept {
  ::operator delete(memory, std::align_val_t{kLineBytes});
}
#else
// glibc's own aligned allocation bypasses its caches, and took a third of a small fit. The byte
// before a block says how far it was moved.
void* aligned_new(std::size_t bytes) {
  auto* start = static_cast<unsigned char*>(::operator new(bytes + kLineBytes));
  const std::size_t shift = kLineBytes - reinterpret_cast<std::size_t>(start) % kLineBytes;
  start[shift - 1] = static_cast<unsigned char>(shift);
  return start + shift;
}

void aligned_delete(void* memory) noexcept {
  auto* block = static_cast<unsigned char*>(memory);
  ::operator delete(block - block[-1]);
}
#endif

}  // namespace

SpareBlocks::SpareBlocks() : outer_(std::exchange(spare_blocks, this)) {}

SpareBlocks::~SpareBlocks() {
  while (count_ > 0) aligned_delete(remove(0).memory);
  spare_blocks = outer_;
}

void SpareBlocks::serve_this_thread() { spare_blocks = this; }

SpareBlocks::Spare SpareBlocks::remove(std::size_t position) noexcept {
  const Spare spare = spares_[position];
  std::shift_left(spares_.begin() + position, spares_.begin() + count_--, 1);
  return spare;
}

// The newest is the likeliest to be in the cache.
void* SpareBlocks::take(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  for (std::size_t k = count_; k-- > 0;) {
    if (spares_[k].bytes == bytes) return remove(k).memory;
  }
  for (std::size_t freed = 0; freed < bytes && count_ > 0;) {
    const Spare oldest = remove(0);
    aligned_delete(oldest.memory);
    freed += oldest.bytes;
  }
  return nullptr;
}

void SpareBlocks::keep(void* memory, std::size_t bytes) noexcept {
  const std::scoped_lock lock(mutex_);
  if (count_ == spares_.size()) aligned_delete(remove(0).memory);
  spares_[count_++] = {memory, bytes};
}

void* allocate_lines(std::size_t bytes) {
  if (bytes >= kLeastSpare && spare_blocks != nullptr) {
    if (void* spare = spare_blocks->take(bytes)) return spare;
  }
  void* memory = aligned_new(bytes);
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

void release_lines(void* memory, std::size_t bytes) noexcept {
  if (bytes >= kLeastSpare && bytes <= kLargestSpare && spare_blocks != nullptr) {
    spare_blocks->keep(memory, bytes);
  } else {
    aligned_delete(memory);
  }
}

}  // namespace regfast
