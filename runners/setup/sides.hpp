#pragma once

#include <vector>

#include "harl/agents/team_setup.hpp"

namespace harl {

// What self-play, opponents and partners make of a run's teams.

/// If all the agents are in one team, gives each of the sides that play against each other a team
/// of its own: those that the environment seems to have, or else single agents. If they share their
/// reward, that is a ConfigError.
void part_rivals(TaskSpec& task);

/// Whether the config has teams play against a pool.
bool has_rival_pool(const Config& config);

/// The teams as they learn. Sides that are alike become one team if `share_seats` says so, and one
/// with partners is marked. A pool that the teams cannot have is a ConfigError.
std::vector<TeamSetup> teams_for_pool(std::vector<TeamSetup> teams, const Config& config,
                                      const TaskSpec& task);

}  // namespace harl
