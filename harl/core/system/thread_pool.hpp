#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "harl/core/util/function_ref.hpp"

namespace harl {

/// The cores that this process may use: its CPU affinity, limited by its cgroup's quota. The
/// environment variable HARL_CORES overrides both.
int available_cores();

/// Runs numbered tasks on a fixed set of threads, the caller's among them. Tasks are claimed in
/// any order, so a result may depend on a task's number but never on the thread that ran it.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int threads() const { return static_cast<int>(workers_.size()) + 1; }

  /// Calls `task(0)` to `task(count - 1)` and waits for all of them. If some throw, the exception
  /// of the lowest number is rethrown. A task may not call `run`.
  void run(int count, FunctionRef<void(int)> task);

 private:
  void serve();
  void work_off_tasks();

  const FunctionRef<void()>* task_ = nullptr;
  std::atomic<uint32_t> round_{0};
  std::atomic<int> unclaimed_{0};
  std::atomic<int> unfinished_{0};
  std::atomic<bool> stopping_{false};

  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  int failed_task_ = 0;

  std::vector<std::thread> workers_;
};

}  // namespace harl
