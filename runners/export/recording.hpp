#pragma once

#include <vector>

#include "harl/core/spaces/trajectories.hpp"
#include "runners/export/fields.hpp"

namespace harl {

/// Whole episodes, step by step. docs/runs.md lists the arrays.
class Recording {
 public:
  /// The task must outlive it.
  Recording(const TaskSpec& task, int envs);

  /// Adds the step that an environment has just made from t = 0. Threads may call it at once, for
  /// different environments.
  void add_step(const Trajectories& steps, int env);

  /// The episodes of each environment in turn. It leaves the recording empty.
  StoredArrays take_arrays();

 private:
  class Rows;

  void add_agent(const AgentTrajectories& steps, int agent, int env, Rows& rows) const;

  const TaskSpec& task_;
  /// For each agent.
  std::vector<std::vector<SpaceField>> fields_;
  std::vector<std::vector<SpaceField>> action_fields_;
  /// For each environment.
  std::vector<StoredArrays> arrays_;
  std::vector<int64_t> episode_lengths_;
};

}  // namespace harl
