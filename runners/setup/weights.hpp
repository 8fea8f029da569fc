#pragma once

#include <filesystem>

#include "harl/algorithms/team.hpp"

namespace harl {

/// What a `models` folder holds: the actors' weights, and those of the teams' critics.
void serialize_weights(const Archive& archive, Roster& roster, std::span<Team> teams);

/// Loads a `models` folder into the actors, and into the critics of the teams that are to train.
/// With such teams, a network that the folder lacks starts afresh. Weights that do not fit the
/// config exactly are a ConfigError that names them. Frozen agents come from their own sources.
void load_weights(const std::filesystem::path& folder, Roster& roster, std::span<Team> teams = {});

/// The same for weights that have been read from there.
void load_weights(StoredArrays given, const std::filesystem::path& folder, Roster& roster,
                  std::span<Team> teams = {});

/// Loads each frozen agent from its source run. With `copies_suffice`, it leaves out those whose
/// weights the run that named them has.
void load_frozen_weights(Roster& roster, bool copies_suffice = false);

}  // namespace harl
