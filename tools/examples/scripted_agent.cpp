// The script `own_landmark`: on spread, agent i steers to landmark i and learns nothing. It serves
// as a fixed teammate, or as a baseline for the whole team.
//
//   harl train configs/quickstart.json --plugin scripted_agent.so
//       --scripted '{"agent_0": "own_landmark"}'
#include <cmath>

#include "harl/agents/scripts.hpp"
#include "harl/core/util/errors.hpp"

namespace {

using namespace harl;

enum Move { kStay, kLeft, kRight, kDown, kUp };

ScriptFunction make_script(const AgentSpec& agent) {
  // An agent observes its velocity, its position, and then the way to each landmark.
  const int landmark = 4 + 2 * std::strtol(&agent.name[agent.name.rfind('_') + 1], nullptr, 10);
  if (agent.action.describe() != "Discrete(5)" || landmark + 2 > agent.observation.value_count()) {
    throw ConfigError(text("own_landmark plays spread with discrete actions, not {} in {}",
                           agent.name, agent.action.describe()));
  }
  return [landmark](const ScriptInput& input, std::span<float> action) {
    // What will be left of the way once the agent has coasted to a stop.
    const float x = input.observation[landmark] - 0.4F * input.observation[0];
    const float y = input.observation[landmark + 1] - 0.4F * input.observation[1];
    if (std::max(std::abs(x), std::abs(y)) < 0.1F) {
      action[0] = kStay;
    } else if (std::abs(x) > std::abs(y)) {
      action[0] = x < 0 ? kLeft : kRight;
    } else {
      action[0] = y < 0 ? kDown : kUp;
    }
  };
}

const Registration<Script> registration({
    .name = "own_landmark",
    .help = "On spread, steers agent i to landmark i.",
    .make = make_script,
});

}  // namespace
