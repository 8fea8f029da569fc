#include "harl/core/system/thread_pool.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <string_view>
#include <utility>

#include <sched.h>

#include "harl/core/system/core_limit.hpp"
#include "harl/core/system/section_profile.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/range.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

/// The gaps between an update's parallel sections are shorter than waking a sleeping thread takes,
/// so a waiter polls first. It yields while polling, in case other processes share its core.
template <class T>
void wait_until_changed(const std::atomic<T>& value, T old) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(2);
  while (value.load() == old) {
    if (std::chrono::steady_clock::now() > deadline) return value.wait(old);
    std::this_thread::yield();
  }
}

/// 0 for any thread that no pool has started.
thread_local int thread_number = 0;

/// Each thread has a range of neighbouring tasks, the same one in every round, so their data stays
/// in its cache. One that has run out takes from the ends of the others'.
class TaskRanges {
 public:
  TaskRanges(int count, int threads) : ranges_(threads) {
    for (int thread = 0; thread < threads; ++thread) {
      // Counted from the end, so that with fewer tasks than threads the caller's gets the first.
      const Range mirrored = even_part(count, threads, threads - 1 - thread);
      ranges_[thread].left = Left{count - mirrored.end, count - mirrored.begin};
    }
  }

  /// There must be a task left for the caller.
  int take(int thread) {
    for (size_t owner = thread;; owner = (owner + 1) % ranges_.size()) {
      std::atomic<Left>& range = ranges_[owner].left;
      const bool own = std::cmp_equal(owner, thread);
      for (Left left = range; left.begin < left.end;) {
        const Left rest = own ? Left{left.begin + 1, left.end} : Left{left.begin, left.end - 1};
        if (range.compare_exchange_weak(left, rest)) return own ? left.begin : rest.end;
      }
    }
  }

 private:
  struct alignas(8) Left {
    int begin;
    int end;
  };
  struct alignas(64) OnItsOwnLine {
    std::atomic<Left> left;
  };

  std::vector<OnItsOwnLine> ranges_;
};

}  // namespace

int available_cores() {
  if (const std::optional<int> cores = CoreLimit::in_force()) return *cores;
  if (const char* setting = std::getenv("HARL_CORES")) {
    const std::string_view digits = setting;
    int cores = 0;
    const auto result = std::from_chars(digits.begin(), digits.end(), cores);
    if (result.ptr != digits.end() || cores < 1) {
      throw ConfigError(text("HARL_CORES is {}; it must be at least 1", in_quotes(digits)));
    }
    return cores;
  }
  int cores = static_cast<int>(std::thread::hardware_concurrency());
  cpu_set_t affinity;
  if (sched_getaffinity(0, sizeof affinity, &affinity) == 0) cores = CPU_COUNT(&affinity);
  double quota = 0;
  double period = 0;
  if (std::ifstream limit("/sys/fs/cgroup/cpu.max"); limit >> quota >> period && period > 0) {
    cores = std::min(cores, static_cast<int>(std::ceil(quota / period)));
  }
  return std::max(cores, 1);
}

ThreadPool::ThreadPool(int threads) {
  for (int number = 1; number < threads; ++number) {
    workers_.emplace_back([this, number] {
      thread_number = number;
      serve();
    });
  }
}

ThreadPool::~ThreadPool() {
  stopping_ = true;
  ++round_;
  round_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::run(int count, FunctionRef<void(int)> task) {
  if (SectionProfile* profile = SectionProfile::active()) return profile->run(count, task);
  TaskRanges ranges(count, threads());
  const auto take_one = [&] {
    const int index = ranges.take(thread_number % threads());
    try {
      task(index);
    } catch (...) {
      const std::scoped_lock lock(failure_mutex_);
      if (!failure_ || index < failed_task_) {
        failure_ = std::current_exception();
        failed_task_ = index;
      }
    }
  };
  const FunctionRef<void()> claimed = take_one;
  task_ = &claimed;

  unfinished_ = count;
  unclaimed_ = count;  // Publishes the lines above to whoever claims a task.
  if (count > 1 && !workers_.empty()) {
    ++round_;
    round_.notify_all();
  }
  work_off_tasks();
  for (int left = unfinished_; left > 0; left = unfinished_) wait_until_changed(unfinished_, left);
  task_ = nullptr;
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::serve() {
  for (uint32_t seen = 0;;) {
    wait_until_changed(round_, seen);
    seen = round_;
    if (stopping_) return;
    work_off_tasks();
  }
}

void ThreadPool::work_off_tasks() {
  for (int left = unclaimed_; left > 0;) {
    if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
    (*task_)();
    if (--unfinished_ == 0) unfinished_.notify_all();
    left = unclaimed_;
  }
}

}  // namespace harl
