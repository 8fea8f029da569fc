#include "harl/agents/team_setup.hpp"

#include <algorithm>
#include <set>

#include <fnmatch.h>
#include <nlohmann/json.hpp>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

std::vector<int> agents_named(const std::string& name, const TaskSpec& task,
                              std::span<const TeamSetup> teams) {
  if (const auto agent = find_name(name, task.agent_names())) return {*agent};
  for (const TeamSetup& team : teams) {
    if (equal_ignoring_case(team.name, name)) return team.agents;
  }
  std::vector<int> agents;
  for (int agent = 0; agent < task.agent_count(); ++agent) {
    if (fnmatch(lower_case(name).c_str(), lower_case(task.agents[agent].name).c_str(), 0) == 0) {
      agents.push_back(agent);
    }
  }
  return agents;
}

}  // namespace

AgentSetup TeamSetup::setup_of(int agent) const {
  const auto own = std::ranges::find(exceptions, agent, &AgentSetup::agent);
  return own == exceptions.end() ? AgentSetup{agent, algorithm, config} : *own;
}

std::vector<int> rewarded_agents(const TaskSpec& task, const TeamSetup& team) {
  return task.rewards_are_shared ? std::vector{team.agents.front()} : team.agents;
}

std::vector<int> select_agents(const Json& names, const TaskSpec& task,
                               std::span<const TeamSetup> teams, std::string_view key) {
  std::set<int> selected;
  for (const Json& name : names) {  // A single name iterates over itself.
    const std::string word = name.is_string() ? name.get<std::string>() : json_text(name);
    const std::vector<int> agents = agents_named(word, task, teams);
    if (agents.empty()) {
      std::vector<std::string> known = task.agent_names();
      for (const TeamSetup& team : teams) known.push_back(team.name);
      throw ConfigError(
          text("{}: {} matches no agent; choose from {}", key, in_quotes(word), join(known)));
    }
    selected.insert(agents.begin(), agents.end());
  }
  if (selected.empty()) throw ConfigError(text("{} names no agent", key));
  return {selected.begin(), selected.end()};
}

}  // namespace harl
