// The protocol, whose other half is worker.py. A message to a worker is a 32-bit length and a batch
// of `Request`s. Each batch gets one answer: a 32-bit `Status`, a 32-bit length and that many
// bytes. Actions and observations never pass through the socket; each environment has a slot of
// shared memory for them.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "envs/python/shared_memory.hpp"
#include "harl/core/config/json.hpp"

namespace harl::python {

/// It is nested in the error of a worker. Its text is Python's, or empty.
class WorkerTraceback : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct WorkerSettings {
  std::string interpreter;
  int workers = 1;
  /// The seconds that a step or a reset may take, and that importing and making an environment may.
  double step_timeout = 0;
  double start_timeout = 0;
};

/// A slot's first reset makes its environment; `kResetToDraw` makes one that can draw.
enum class Operation : uint32_t { kReset, kStep, kFrame, kClose, kDescribe, kResetToDraw };

/// Worker processes that host environments, and start when they are given their first. Slot n
/// starts on worker n modulo their number, so any range of environments keeps all workers busy.
///
/// Any thread may call it. The first failure of any worker is thrown from every later `wait`.
class WorkerPool {
 public:
  /// One environment's place.
  struct Slot {
    int index;
    int worker;
    SharedMemory::Block block;
  };
  /// The number of the batch that a request goes in.
  using Ticket = int64_t;

  /// `orders` tell each worker what to make; see `host_in_workers`.
  WorkerPool(WorkerSettings settings, const Json& orders, size_t slot_size);
  ~WorkerPool();
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  Slot acquire();
  void release(const Slot& slot);
  /// The worker for number `index` of `count` acquired slots, if each worker takes a range of them.
  int worker_for(int index, int count) const;

  /// Queues a request. Nothing is sent until someone waits for a queued one, and then all are.
  Ticket post(const Slot& slot, Operation operation, uint32_t seed = 0);
  /// Returns the answer's bytes. An environment that cannot be made as configured is a ConfigError;
  /// an exception, a crash or a time-out is an EnvironmentFailure.
  std::string wait(const Slot& slot, Ticket ticket);

  bool failed() const { return failed_; }

 private:
  class Worker;

  Worker& worker_of(const Slot& slot) const;
  /// Keeps the first failure, prints its traceback, and throws it.
  [[noreturn]] void fail(const std::string& message, const std::string& traceback = "");
  void throw_if_failed();

  WorkerSettings settings_;
  std::unique_ptr<const Json> orders_;
  size_t slot_size_;
  SharedMemory memory_;

  std::mutex slots_mutex_;
  std::vector<SharedMemory::Block> blocks_;
  std::set<int> free_slots_;
  /// It has its final size from the start, and the first `started_` are set.
  std::vector<std::unique_ptr<Worker>> workers_;
  std::atomic<int> started_ = 0;

  std::mutex failure_mutex_;
  std::string failure_;
  std::string traceback_;
  std::atomic<bool> failed_ = false;
};

}  // namespace harl::python
