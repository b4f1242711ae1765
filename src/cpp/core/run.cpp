#include "core/run.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <exception>
#include <system_error>
#include <thread>
#include <utility>

#include "core/cost.hpp"
#include "core/spare_blocks.hpp"

namespace regfast {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kPollInterval{50};
// Waking a thread takes longer than most tasks, so one that runs out of work spins this long.
constexpr std::chrono::milliseconds kSpinTime{1};

// What a thread knows of the run that it works for.
struct ThreadState {
  ThreadPool* pool = nullptr;
  bool polls = false;
  int depth = 0;  // shared jobs that it is inside
};
thread_local ThreadState state;

struct Job {
  Index count;
  const std::function<void(Index)>& task;
  std::atomic<Index> next = 0;
  std::atomic<int> helpers = 0;
};

}  // namespace

class ThreadPool {
 public:
  ThreadPool(int threads, std::function<void(Index)> poll, std::function<void()> start_worker)
      : threads_(threads),
        poll_(std::move(poll)),
        start_worker_(std::move(start_worker)),
        outer_(std::exchange(state, {this, true})) {}

  ~ThreadPool() {
    notify([&] { is_stopping_ = true; });
    for (std::thread& worker : workers_) worker.join();
    state = outer_;
  }

  void checkpoint() {
    if (has_failed_) std::rethrow_exception(error_);
    if (state.polls && Clock::now() >= next_poll_) {
      poll_(progress);
      next_poll_ = Clock::now() + kPollInterval;
    }
  }

  std::atomic<Index> progress = 0;

  // Small jobs are shared once they have added up to the cost of starting threads.
  bool is_worth_sharing(double work) {
    if (threads_ == 1 || work < cost::kShared) return false;
    return work > cost::kThread || real(offered_ += std::llround(work)) > cost::kThread;
  }

  void share(Job& job) {
    notify([&] {
      start_workers(std::min<Index>(threads_, job.count * (state.depth + 1)) - 1);
      jobs_.push_back(&job);
    });
    work_on(job);
    {
      const std::scoped_lock lock(mutex_);
      std::erase(jobs_, &job);
    }
    // An outermost job waits for long tasks, so its owner helps with the jobs inside them.
    wait_until(state.depth == 0, [&] { return job.helpers == 0; });
    checkpoint();
  }

 private:
  void start_workers(Index count) {
    try {
      while (std::ssize(workers_) < count) {
        workers_.emplace_back([this] {
          state = {this, false};
          spare_blocks_.serve_this_thread();
          start_worker_();
          wait_until(true, [&] { return is_stopping_.load(); });
        });
      }
    } catch (const std::system_error&) {
      return;  // The system has no thread to spare, so those that did start take every task.
    }
  }

  template <class Change>
  void notify(Change change) {
    {
      const std::scoped_lock lock(mutex_);
      change();
      ++generation_;
    }
    changed_.notify_all();
  }

  template <class Done>
  void wait_until(bool helps, Done done) {
    for (Index seen = generation_; !done(); seen = generation_) {
      if (helps && help_with_a_job()) continue;
      const auto spin_end = Clock::now() + kSpinTime;
      while (generation_ == seen && Clock::now() < spin_end) std::this_thread::yield();
      while (generation_ == seen) {
        guarded([&] { checkpoint(); });
        std::unique_lock lock(mutex_);
        changed_.wait_for(lock, kPollInterval, [&] { return generation_ != seen; });
      }
    }
  }

  bool help_with_a_job() {
    std::unique_lock lock(mutex_);
    const auto open = std::ranges::find_if(jobs_, [](Job* job) { return job->next < job->count; });
    if (open == jobs_.end()) return false;
    Job& job = **open;
    ++job.helpers;
    lock.unlock();
    work_on(job);
    notify([&] { --job.helpers; });
    return true;
  }

  void work_on(Job& job) {
    ++state.depth;
    guarded([&] {
      for (Index i = job.next++; i < job.count; i = job.next++) {
        checkpoint();
        job.task(i);
      }
    });
    job.next = job.count;
    --state.depth;
  }

  template <class Action>
  void guarded(Action action) {
    try {
      action();
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!has_failed_) error_ = std::current_exception();
      has_failed_ = true;
    }
  }

  SpareBlocks spare_blocks_;
  int threads_;
  std::function<void(Index)> poll_;
  std::function<void()> start_worker_;
  ThreadState outer_;  // A signal handler may start a run within a run.
  Clock::time_point next_poll_ = Clock::now() + kPollInterval;
  std::atomic<Index> offered_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<Index> generation_ = 0;  // counts the changes that wake a waiting thread
  std::vector<Job*> jobs_;
  std::vector<std::thread> workers_;
  std::atomic<bool> is_stopping_ = false;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr error_;
};

Run::Run(int threads, std::function<void(Index)> poll, std::function<void()> start_worker)
    : pool_(std::make_unique<ThreadPool>(threads, std::move(poll), std::move(start_worker))) {}

Run::~Run() = default;

void checkpoint() {
  if (state.pool != nullptr) state.pool->checkpoint();
}

void park() {
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

void count_progress() {
  if (state.pool != nullptr) ++state.pool->progress;
}

void parallel_for(Index count, double cost, const std::function<void(Index)>& task) {
  if (count > 1 && state.pool != nullptr && state.pool->is_worth_sharing(cost)) {
    Job job{count, task};
    state.pool->share(job);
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

Index items_per_task(Index count, double cost) {
  // Items may differ in cost, so a task of very many could keep the other threads waiting.
  constexpr double kMostItems = 1024;
  return count == 0
             ? 1
             : static_cast<Index>(std::clamp(real(count) * cost::kShared / cost, 1.0, kMostItems));
}

std::unique_lock<std::mutex> lock_interruptibly(std::mutex& mutex) {
  std::unique_lock lock(mutex, std::defer_lock);
  while (!lock.try_lock()) {
    checkpoint();
    std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
  return lock;
}

}  // namespace regfast
