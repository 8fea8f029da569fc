// How launches reach a GPU: alone, or merged with those of other runs.
#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <vector>

#include "harl/core/system/kernel.hpp"

namespace harl {

/// What all the launches of a process on a GPU have in common.
struct GpuLaunches {
  /// Copies a packet to the queue's memory, and calls `use` with its address there. The device sets
  /// it.
  void (*upload)(const Queue& queue, std::span<std::byte> packet,
                 FunctionRef<void(std::byte*)> use) = nullptr;
  /// So far. A simulated GPU adds LibTorch's operators.
  std::atomic<int64_t> count{0};
  /// The order in which a simulated GPU runs blocks and threads.
  std::atomic<bool> backwards{true};
};

GpuLaunches& gpu_launches();

/// Runs, each on a thread of its own, that share their launches on a GPU. A launch waits for the
/// next one of every other run, and those of one kernel then start as one. Each run's work is
/// queued in its own order, so it computes just what it would alone.
class LaunchGroup {
 public:
  explicit LaunchGroup(int runs) : runs_(runs) {}

  /// Calls `work` once every run that has not left has come here, so that they start in step.
  void together(FunctionRef<void()> work);
  /// For a run that will not call `together` again.
  void leave();

  /// Calls `wait`, during which the others of this thread's group, if it has one, go on without it.
  static void stand_aside(FunctionRef<void()> wait);

 private:
  friend void submit(const Queue& queue, const Launch& launch);

  struct Request {
    const Queue& queue;
    const Launch& launch;
    bool is_queued = false;
    std::exception_ptr failure{};
  };

  void take(const Queue& queue, const Launch& launch);
  /// The caller of these holds the mutex.
  void begin_if_complete();
  void launch_if_complete();
  void change_working(int change);

  std::mutex mutex_;
  std::condition_variable changed_;
  int runs_;
  int arrived_ = 0;
  int working_ = 0;
  int64_t round_ = 0;
  std::vector<Request*> requests_;
};

}  // namespace harl
