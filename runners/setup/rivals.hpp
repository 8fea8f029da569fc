#pragma once

#include <optional>
#include <span>
#include <string>

#include "harl/agents/team_setup.hpp"

namespace harl {

/// A warning if agents that play against each other learn from one team's reward. It ends with the
/// `teams` option that parts them. A team that the user has formed is taken as meant.
std::optional<std::string> rivals_warning(const TaskSpec& task, std::span<const TeamSetup> teams);

}  // namespace harl
