#include "harl/core/spaces/task_spec.hpp"

namespace harl {

std::vector<std::string> TaskSpec::agent_names() const {
  std::vector<std::string> names;
  names.reserve(agents.size());
  for (const AgentSpec& agent : agents) names.push_back(agent.name);
  return names;
}

Space TaskSpec::state_space() const {
  if (state) return *state;
  std::vector<std::pair<std::string, Space>> parts;
  parts.reserve(agents.size());
  for (const AgentSpec& agent : agents) parts.emplace_back(agent.name, agent.observation);
  return Space::dict(parts);
}

}  // namespace harl
