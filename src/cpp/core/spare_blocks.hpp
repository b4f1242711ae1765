// Large blocks that a call has freed, kept for the next of the same size.
//
// The system would take them back, and fault them in again at every step of a solve. To allocate
// anew the call first frees as much, so they hardly add to its peak.
#pragma once

#include <array>
#include <cstddef>
#include <mutex>

namespace regfast {

class SpareBlocks {
 public:
  // While it lives it serves the thread that made it, and any that ask and end before it does.
  SpareBlocks();
  ~SpareBlocks();
  void serve_this_thread();

  // Null if there is none of this size.
  void* take(std::size_t bytes);
  void keep(void* memory, std::size_t bytes) noexcept;

 private:
  struct Spare {
    void* memory;
    std::size_t bytes;
  };
  Spare remove(std::size_t position) noexcept;

  std::mutex mutex_;
  std::array<Spare, 16> spares_{};  // the oldest first
  std::size_t count_ = 0;
  SpareBlocks* outer_;
};

}  // namespace regfast
