#pragma once

#include "harl/callbacks/collected_batch.hpp"
#include "harl/core/spaces/task_spec.hpp"

namespace harl::bindings {

/// A rollout that Python may look at, and change in place.
class OpenRollout {
 public:
  OpenRollout(CollectedBatch& batch, const TaskSpec& task);

  /// An agent's array by the name that pyharl.Rollout gives it. Those that are stored as they are
  /// shown share the rollout's memory.
  at::Tensor field(const std::string& name, int agent);
  void add_rewards(int agent, const at::Tensor& bonus);
  /// Before it is learnt from: actions index the networks' outputs, and rewards must be finite.
  void check() const;

 private:
  CollectedBatch& batch_;
  const TaskSpec& task_;
  Rollout& rollout_;
};

}  // namespace harl::bindings
