// Threads and cancellation for one call into the core.
//
// Threads are started and joined within `parallel_for`, so none outlives a call or a fork. Callers
// cut their work into tasks without regard to the thread count, which therefore changes no result.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>

#include "core/types.hpp"

namespace regfast {

// While a Run lives, the thread that made it may use `threads` threads, and calls `poll` every
// 50 ms. An exception from `poll` stops every thread at its next checkpoint.
class Run {
 public:
  Run(int threads, std::function<void()> poll);
  ~Run();
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  // What one thread knows of the run that it works for.
  struct Seat {
    Run* run = nullptr;
    int threads = 1;
    bool polls = false;
  };

 private:
  friend void checkpoint();
  friend class Team;

  std::function<void()> poll_;
  std::chrono::steady_clock::time_point next_poll_;
  std::atomic<bool> cancelled_ = false;
  Seat outer_;
};

// Throws if the run is to stop. Long loops call it at least every few milliseconds.
void checkpoint();

// Calls task(0), ..., task(count - 1), on several threads if their total `cost` repays it, and
// rethrows the first exception. Threads that get no task are left to nested calls.
void parallel_for(Index count, double cost, const std::function<void(Index)>& task);

// Calls task(first, size) on consecutive ranges of at most `grain` that cover [0, count).
void parallel_ranges(Index count, Index grain, double cost,
                     const std::function<void(Index, Index)>& task);

}  // namespace regfast
