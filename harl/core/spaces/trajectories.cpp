#include "harl/core/spaces/trajectories.hpp"

#include "harl/core/util/text.hpp"

namespace harl {
namespace {

/// Calls `visit(name, array)` for each array that has T + 1 steps.
template <class Visit>
void for_each_lasting_array(Trajectories& trajectories, const Visit& visit) {
  for (size_t index = 0; index < trajectories.agents.size(); ++index) {
    AgentTrajectories& agent = trajectories.agents[index];
    visit("agent", index, "obs", agent.obs.values);
    visit("agent", index, "pixels", agent.obs.pixels);
    visit("agent", index, "available_actions", agent.available_actions);
    visit("agent", index, "masks", agent.masks);
    visit("agent", index, "active_masks", agent.active_masks);
    visit("agent", index, "bad_masks", agent.bad_masks);
  }
  for (size_t index = 0; index < trajectories.states.size(); ++index) {
    visit("state", index, "values", trajectories.states[index].values);
    visit("state", index, "pixels", trajectories.states[index].pixels);
  }
}

}  // namespace

AgentTrajectories::AgentTrajectories(const AgentSpec& agent, int steps, int envs)
    : obs(agent.observation, steps + 1, envs),
      final_obs(agent.observation, steps, envs),
      available_actions(steps + 1, envs, agent.has_action_mask ? agent.action.mask_width() : 0),
      actions(steps, envs, agent.action.action_width()),
      rewards(steps, envs, 1),
      masks(steps + 1, envs, 1),
      active_masks(steps + 1, envs, 1),
      bad_masks(steps + 1, envs, 1) {}

Trajectories::Trajectories(const TaskSpec& task, int step_count, int env_count)
    : steps(step_count), envs(env_count) {
  for (const AgentSpec& agent : task.agents) agents.emplace_back(agent, steps, envs);
  const Space state = task.state_space();
  for (int view = 0; view < (task.state_per_agent ? task.agent_count() : 1); ++view) {
    states.emplace_back(state, steps + 1, envs);
    final_states.emplace_back(state, steps, envs);
  }
}

void Trajectories::carry_over(Range env_range) {
  for_each_lasting_array(
      *this, [&](const char*, size_t, const char*, auto& array) { array.carry_over(env_range); });
}

void Trajectories::serialize(const Archive& archive) {
  for_each_lasting_array(*this, [&](const char* kind, size_t index, const char* name, auto& array) {
    if (!array.empty()) archive.field(text("{}{}.{}", kind, index, name), array.step(0));
  });
}

}  // namespace harl
