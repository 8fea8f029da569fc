#pragma once

#include <optional>
#include <utility>

namespace harl {

/// While it lasts, `available_cores` gives this number on the thread that made it. Unlike
/// `torch_threads`, that leaves the config of a run that is set up meanwhile as it is.
class CoreLimit {
 public:
  explicit CoreLimit(int cores) : outer_(std::exchange(newest(), cores)) {}
  ~CoreLimit() { newest() = outer_; }
  CoreLimit(const CoreLimit&) = delete;
  CoreLimit& operator=(const CoreLimit&) = delete;

  static std::optional<int> in_force() { return newest(); }

 private:
  static std::optional<int>& newest() {
    thread_local std::optional<int> cores;
    return cores;
  }

  std::optional<int> outer_;
};

}  // namespace harl
