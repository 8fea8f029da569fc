#include "harl/agents/team_setup.hpp"

#include <algorithm>
#include <set>

#include <fnmatch.h>
#include <nlohmann/json.hpp>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

OptionGroup options("algo_args.algo", Applies::kToEveryTeam);
const Option<std::string> kRewardMode(
    options, "reward_mode", "team",
    "What an agent learns from: its team's reward, or its own. `agent` needs a value for each "
    "agent: state_type FP, or ippo.",
    one_of({"team", "agent"}));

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

const std::vector<int>& TeamSetup::side_of(int agent) const {
  const auto side = std::ranges::find_if(sides, [&](const std::vector<int>& members) {
    return std::ranges::binary_search(members, agent);
  });
  return side == sides.end() ? agents : *side;
}

std::vector<int> rewarded_agents(const TaskSpec& task, const std::vector<int>& side) {
  return task.rewards_are_shared ? std::vector{side.front()} : side;
}

std::vector<int> rewarded_agents(const TaskSpec& task, const TeamSetup& team) {
  return rewarded_agents(task, team.side_of(team.agents.front()));
}

std::vector<int> agents_rewarding(int agent, const TaskSpec& task, const TeamSetup& team) {
  const std::vector<int> all = rewarded_agents(task, team.side_of(agent));
  return all.size() > 1 && team.config[kRewardMode] == "agent" ? std::vector{agent} : all;
}

std::vector<std::vector<int>> rival_sides(std::span<const TeamSetup> teams) {
  std::vector<std::vector<int>> sides;
  for (const TeamSetup& team : teams) {
    if (team.sides.empty()) sides.push_back(team.agents);
    sides.insert(sides.end(), team.sides.begin(), team.sides.end());
  }
  return sides;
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
