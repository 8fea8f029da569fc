#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "envs/python/shared_memory.hpp"
#include "harl/core/config/json.hpp"

namespace harl::python {

/// An interpreter that runs worker.py, and the socket to it. Its standard output is our standard
/// error. It leads a process group of its own, so that Ctrl-C reaches only the trainer, and so that
/// whatever it has started ends with it.
class WorkerProcess {
 public:
  /// Returns at once. An interpreter that cannot be run is a ConfigError.
  WorkerProcess(const std::string& interpreter, const Json& orders, const SharedMemory& memory,
                double send_timeout);
  /// Gives it a few seconds from `hang_up` to close its environments, then kills its group.
  ~WorkerProcess();
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;

  const Process& child() const { return *process_; }

  /// Sends one message. A failure shows later, as an answer that does not come.
  void send(std::string_view message) const;
  /// Appends what arrives within a twentieth of a second. Returns whether anything did.
  bool receive(std::string& bytes) const;

  /// Asks it to end.
  void hang_up();
  /// Has it note where its Python code is, and kills it.
  void stop() const;
  /// Where its Python code was when it crashed or was stopped; empty after any other ending.
  std::string last_stack() const;

 private:
  using Clock = std::chrono::steady_clock;

  void await_ending(Clock::time_point deadline) const;

  Descriptor socket_;
  /// The kernel kills the worker's group when this closes, as it does however the trainer ends.
  Descriptor lifeline_;
  /// A stack is written word by word, so on standard error those of two workers would mix.
  Descriptor stack_;
  std::optional<Clock::time_point> hung_up_;
  std::optional<Process> process_;
};

}  // namespace harl::python
