#pragma once

#include <string>

#include "runners/sweep/run_state.hpp"

namespace harl::sweep {

/// What `ranking.json` holds: for each task in turn, its algorithms and settings from the best.
Json ranking_of(const Sweep& sweep, const RunStates& states);

std::string ranking_table(const Json& ranking);
std::string ranking_csv(const Json& ranking);

}  // namespace harl::sweep
