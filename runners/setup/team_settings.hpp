#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harl/core/config/config.hpp"
#include "harl/core/spaces/task_spec.hpp"

namespace harl {

/// What a config says of one team.
struct TeamSettings {
  std::string name;
  /// Without it, the team is the environment's own of that name.
  std::optional<Setting> agents;
  /// Its algorithm and options, which override the run's.
  Settings options;
};

struct TeamMembers {
  std::string name;
  std::vector<int> agents;
};

/// Moves `teams` and `teams.NAME.KEY` into `teams`, and returns the other settings. An option that
/// only a whole run can have is a ConfigError.
Settings take_team_settings(const Settings& settings, std::vector<TeamSettings>& teams);

/// Throws a ConfigError if the setting is one that only a whole run can have, and not `part` of it.
void refuse_run_option(const Setting& setting, std::string_view part);

/// The `algo` and `algo_args` in which `own` differs from `common`, as a config writes them.
Json own_options(const Config& own, const Config& common);

/// Null if the config says nothing of the team.
const TeamSettings* find_team(const std::vector<TeamSettings>& teams, const std::string& name);

/// Every agent's team, in the order of their first agents. An agent that no listed team takes stays
/// in the one that the environment gave it.
std::vector<TeamMembers> assign_teams(const TaskSpec& task, const std::vector<TeamSettings>& teams);

}  // namespace harl
