#include "core/run.hpp"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "core/cost.hpp"

namespace regfast {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kPollInterval{50};

thread_local Run::Seat seat;

// Unwinds a thread after another one has failed. The other's exception is the one reported.
struct Cancelled : std::exception {};

}  // namespace

Run::Run(int threads, std::function<void()> poll)
    : poll_(std::move(poll)),
      next_poll_(Clock::now() + kPollInterval),
      outer_(std::exchange(seat, {this, threads, true})) {}

Run::~Run() { seat = outer_; }

void checkpoint() {
  Run& run = *seat.run;
  if (run.cancelled_.load(std::memory_order_relaxed)) throw Cancelled();
  if (seat.polls && Clock::now() >= run.next_poll_) {
    run.poll_();
    run.next_poll_ = Clock::now() + kPollInterval;
  }
}

// The threads of one parallel_for, the caller among them.
class Team {
 public:
  Team(Index count, const std::function<void(Index)>& task) : count_(count), task_(task) {}

  void run(int size) {
    const Run::Seat caller = seat;
    const int share = caller.threads / size;
    std::vector<std::thread> workers;
    guarded([&] { start(workers, size - 1, {caller.run, share, false}); });
    seat.threads = share;
    work();
    seat = caller;
    wait_for(std::ssize(workers));
    for (std::thread& worker : workers) worker.join();
    if (error_) std::rethrow_exception(error_);
    checkpoint();
  }

 private:
  void start(std::vector<std::thread>& workers, int count, Run::Seat worker_seat) {
    try {
      while (std::ssize(workers) < count) {
        workers.emplace_back([this, worker_seat] {
          seat = worker_seat;
          work();
          const std::scoped_lock lock(mutex_);
          ++finished_;
          changed_.notify_one();
        });
      }
    } catch (const std::system_error&) {
      return;  // The system has no thread to spare, so those that did start take every task.
    }
  }

  void work() {
    guarded([&] {
      for (Index i = next_++; i < count_; i = next_++) {
        checkpoint();
        task_(i);
      }
    });
  }

  // The caller may be the thread that polls, so it cannot simply block. Sleeping is slow to end,
  // and most waits are short, so it begins by yielding.
  void wait_for(Index workers) {
    const auto patience = Clock::now() + std::chrono::microseconds(200);
    while (finished_ < workers && Clock::now() < patience) std::this_thread::yield();
    while (finished_ < workers) {
      guarded(checkpoint);
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, kPollInterval, [&] { return finished_ == workers; });
    }
  }

  void guarded(const std::function<void()>& action) {
    try {
      action();
    } catch (const Cancelled&) {
      return;
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!error_) error_ = std::current_exception();
      seat.run->cancelled_ = true;
    }
  }

  Index count_;
  const std::function<void(Index)>& task_;
  std::atomic<Index> next_ = 0;
  std::atomic<Index> finished_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::exception_ptr error_;
};

void parallel_for(Index count, double cost, const std::function<void(Index)>& task) {
  const auto size =
      static_cast<int>(std::min({real(seat.threads), real(count), cost / cost::kThread}));
  if (size > 1) {
    Team(count, task).run(size);
    return;
  }
  for (Index i = 0; i < count; ++i) {
    if (cost > cost::kThread) checkpoint();
    task(i);
  }
}

void parallel_ranges(Index count, Index grain, double cost,
                     const std::function<void(Index, Index)>& task) {
  parallel_for(ceil_div(count, grain), cost,
               [&](Index i) { task(i * grain, std::min(grain, count - i * grain)); });
}

}  // namespace regfast
