// A frozen agent has the network that its source run had, whatever this run's options. The resolved
// config holds that network's options and the run folder its weights, so the source may later go.
#pragma once

#include <string>

#include "harl/agents/team_setup.hpp"

namespace harl {

/// `entry` is a `WeightsAddress`, or an object with `run` and perhaps `agent`, `best`, `step` and,
/// in a resolved config, `algo_args`. Any fault is a ConfigError that begins with `key`.
AgentSetup frozen_agent(const Json& entry, const std::string& key, int agent, const TaskSpec& task);

Json resolved_frozen_agent(const AgentSetup& setup);

}  // namespace harl
