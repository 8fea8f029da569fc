// Each check works out, before it is allocated, the least memory that something needs. If this
// process may not take that much more, a ConfigError gives both figures and the keys to lower.
#pragma once

#include <atomic>
#include <cstdint>

#include "runners/setup/experiment.hpp"

namespace harl {

/// The rollout, the evaluation, and every network with its optimiser and its copies in a
/// checkpoint.
void require_memory_to_train(const Experiment& experiment, int envs);

/// The same for each of several runs in this process.
void require_memory_for_seeds(const Experiment& experiment, int seeds);

/// The actors alone.
void require_memory_to_load(const Experiment& experiment);

/// One evaluation, with actors that are loaded already.
void require_memory_to_evaluate(const Experiment& experiment);

/// Only playing shows how long episodes are, so a recording's size is foretold from its first ones.
class RecordingMemoryCheck {
 public:
  RecordingMemoryCheck(const TaskSpec& task, int episodes, int envs);

  /// Threads may call it at once.
  void add_step(bool ends_episode);

 private:
  double step_bytes_;
  double free_bytes_;
  int episodes_;
  int envs_;
  std::atomic<int64_t> steps_{0};
  std::atomic<int64_t> ended_{0};
};

}  // namespace harl
