#pragma once

#include <map>
#include <vector>

#include "harl/agents/team_setup.hpp"
#include "harl/core/util/function_ref.hpp"

namespace harl {

/// What a config's `agent_options` and `frozen` say of single agents.
class AgentSettings {
 public:
  /// A team's config with more settings after its own.
  using Resolve = FunctionRef<Config(const TeamSetup&, const Settings&)>;

  /// Gives the teams their exceptions. It reads the configs of the runs that agents are frozen at.
  /// Any fault is a ConfigError.
  void apply(const Config& run, const Settings& given, const TaskSpec& task,
             std::vector<TeamSetup>& teams, Resolve resolve);

  /// Sets both keys in a config that repeats the run, or leaves them out if they say nothing.
  static void write_resolved(Json& document, const TaskSpec& task,
                             const std::vector<TeamSetup>& teams);

  /// The settings of `team`'s agents that nothing has read, and whether each repeats a default.
  /// `first` is the number of the team's own settings.
  void for_each_unused(const TeamSetup& team, size_t first,
                       FunctionRef<void(const Setting&, bool)> visit) const;

 private:
  std::map<int, Settings> of_agent_;
};

/// Whether the team, or an agent of it that learns, has read a setting of the team's.
bool used_setting(const TeamSetup& team, size_t index);

}  // namespace harl
