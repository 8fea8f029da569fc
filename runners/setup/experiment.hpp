#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "envs/environment.hpp"
#include "harl/agents/team_setup.hpp"
#include "runners/setup/agent_settings.hpp"
#include "runners/setup/team_settings.hpp"

namespace harl {

/// The groups of a run with this algorithm and environment, in the order of a config file.
OptionGroups run_option_groups(const Algorithm* algorithm, const EnvironmentFamily* family);

/// A user's settings, checked and resolved into an environment and teams. It loads the plugins that
/// they name; those of a saved config need the user's consent. Any fault is a ConfigError.
class Experiment {
 public:
  explicit Experiment(const Settings& settings);

  /// The run's options, with those of its algorithm and its environment.
  const Config& config() const { return config_; }
  const EnvironmentFactory& environment() const { return environment_; }
  const TaskSpec& task() const { return task_; }
  const std::vector<TeamSetup>& teams() const { return teams_; }
  /// The same before self-play has made one team of several.
  const std::vector<TeamSetup>& declared_teams() const { return declared_teams_; }
  uint64_t seed() const { return seed_; }

  /// A config file that repeats the run, whatever the defaults become.
  Json resolved() const;

  /// A sentence on each setting that nothing has read, once the run is set up. A file's setting
  /// that only repeats a default gets none, since saved configs list every key.
  std::vector<std::string> unused_settings(bool command_line_only = false) const;

 private:
  /// The run's, then the team's own.
  Settings settings_of(const std::string& team) const;
  void form_teams();
  Json resolved_team(const TeamSetup& team, const TeamSettings& given) const;

  std::vector<TeamSettings> team_settings_;
  /// All but the teams' own.
  Settings settings_;
  Config config_;
  EnvironmentFactory environment_;
  TaskSpec task_;
  std::vector<TeamSetup> teams_;
  std::vector<TeamSetup> declared_teams_;
  AgentSettings agent_settings_;
  uint64_t seed_;
};

}  // namespace harl
