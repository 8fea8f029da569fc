#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "envs/environment.hpp"
#include "harl/algorithms/team_setup.hpp"
#include "runners/team_settings.hpp"

namespace harl {

/// The groups of a run with this algorithm and environment, in the order of a config file.
OptionGroups run_option_groups(const Algorithm* algorithm, const EnvironmentFamily* family);

/// A user's settings, checked and resolved into an environment and teams. Any fault is a
/// ConfigError.
class Experiment {
 public:
  explicit Experiment(const Settings& settings);

  /// The run's options, with those of its algorithm and its environment.
  const Config& config() const { return config_; }
  const EnvironmentFactory& environment() const { return environment_; }
  const TaskSpec& task() const { return task_; }
  const std::vector<TeamSetup>& teams() const { return teams_; }
  uint64_t seed() const { return seed_; }

  /// A config file that repeats the run, whatever the defaults become.
  Json resolved() const;

  /// A sentence on each setting that nothing has read, once the run is set up. A file's setting
  /// that only repeats a default gets none, since saved configs list every key.
  std::vector<std::string> unused_settings(bool command_line_only = false) const;

 private:
  void form_teams();
  Json resolved_team(const TeamSetup& team, const TeamSettings& given, const Json& common) const;

  std::vector<TeamSettings> team_settings_;
  /// All but the teams' own.
  Settings settings_;
  Config config_;
  EnvironmentFactory environment_;
  TaskSpec task_;
  std::vector<TeamSetup> teams_;
  uint64_t seed_;
};

}  // namespace harl
