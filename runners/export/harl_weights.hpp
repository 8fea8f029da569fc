#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "runners/evaluate/saved_policy.hpp"
#include "runners/export/saved_actor.hpp"

namespace harl {

/// Why HARL's networks cannot act as the run's do, each with what to train with instead. Empty if
/// they can.
std::vector<std::string> harl_obstacles(const Roster& roster, std::span<const SavedActor> actors);

/// The state dictionaries of a run without obstacles, by the stems of HARL's files. Unlike agents
/// are padded as HARL pads them. `notes` gets a sentence on each thing that is not as in the run.
std::map<std::string, StoredArrays> harl_weights(SavedPolicy& policy,
                                                 std::span<const SavedActor> actors,
                                                 std::vector<std::string>& notes);

}  // namespace harl
