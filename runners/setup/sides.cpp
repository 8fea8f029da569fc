#include "runners/setup/sides.hpp"

#include <algorithm>
#include <numeric>

#include <nlohmann/json.hpp>

#include "harl/algorithms/algorithm.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "runners/setup/pool_options.hpp"
#include "runners/setup/team_settings.hpp"

namespace harl {
namespace {

/// Whether all its agents learn, and by the run's own options.
bool is_ordinary(const TeamSetup& team, const Config& config) {
  const auto differs = [&](const AgentSetup& agent) {
    return agent.frozen || !own_options(agent.config, config).empty();
  };
  const Config options = team.config.untracked();
  return own_options(team.config, config).empty() &&
         std::ranges::none_of(team.exceptions, differs) && options.value_of("scripted").empty() &&
         options.value_of("share_groups").empty();
}

bool can_be_one(const std::vector<TeamSetup>& teams, const Config& config, const TaskSpec& task) {
  // Such a network attends to all its agents, which would show it the other side's observations.
  if (teams[0].algorithm->critic == CriticKind::kInActor && !task.takes_turns) return false;
  const auto are_alike = [&](int first, int second) {
    const AgentSpec& a = task.agents[first];
    const AgentSpec& b = task.agents[second];
    return a.observation.same_shape(b.observation) && a.action.same_shape(b.action) &&
           a.has_action_mask == b.has_action_mask && a.action.low() == b.action.low() &&
           a.action.high() == b.action.high();
  };
  return std::ranges::all_of(teams, [&](const TeamSetup& team) {
    return is_ordinary(team, config) && std::ranges::equal(team.agents, teams[0].agents, are_alike);
  });
}

}  // namespace

void part_rivals(TaskSpec& task) {
  const std::string team = task.agents[0].team;
  if (std::ranges::count(task.agents, team, &AgentSpec::team) < task.agent_count()) return;
  if (task.rewards_are_shared && task.agent_count() > 1) {
    throw ConfigError(
        text("the agents of {} are one team with one reward, so they cannot be opponents. They "
             "train together as they are, and can meet other policies as partners",
             task.name));
  }
  for (int agent = 0; agent < task.agent_count(); ++agent)
    task.agents[agent].team = text("side_{}", agent);
  if (!task.rivalry) return;
  for (const Rivalry::Side& side : task.rivalry->sides) {
    for (const int agent : side.agents) task.agents[agent].team = side.name;
  }
  task.rivalry.reset();
}

bool has_rival_pool(const Config& config) {
  return config[run::kSelfPlay] || !config[run::kOpponents].empty();
}

std::vector<TeamSetup> teams_for_pool(std::vector<TeamSetup> teams, const Config& config,
                                      const TaskSpec& task) {
  if (!config[run::kPartners].empty()) {
    if (has_rival_pool(config)) {
      throw ConfigError(
          "a pool holds either partners or opponents; leave out partners, or self_play and "
          "opponents");
    }
    for (TeamSetup& team : teams) {
      team.has_partners = true;
      if (team.algorithm->critic != CriticKind::kInActor || task.takes_turns) continue;
      throw ConfigError(
          text("algo {} chooses for a whole team at once, so it cannot train with partners",
               team.algorithm->name));
    }
  }
  if (!has_rival_pool(config)) return teams;
  if (teams.size() == 1) {
    throw ConfigError(
        text("self_play and opponents need two sides, but {} has {}", task.name,
             task.agent_count() == 1 ? "one agent" : "one team; list two in `teams`"));
  }
  if (!can_be_one(teams, config, task) || !config[run::kShareSeats]) return teams;
  std::vector<int> everyone(task.agents.size());
  std::iota(everyone.begin(), everyone.end(), 0);
  return {{.name = "players",
           .agents = everyone,
           .algorithm = teams[0].algorithm,
           .config = config,
           .sides = rival_sides(teams)}};
}

}  // namespace harl
