#pragma once

#include <filesystem>

#include "harl/algorithms/learner.hpp"

namespace harl {

/// Loads a `models` folder into the actors and, if there is a learner, into the critics. With a
/// learner, a network that the folder lacks starts afresh. Weights that do not fit the config
/// exactly are a ConfigError that names them. Frozen agents come from their own sources.
void load_weights(const std::filesystem::path& folder, Roster& roster, Learner* learner);

/// Loads each frozen agent from its source run. With `copies_suffice`, it leaves out those whose
/// weights the run that named them has.
void load_frozen_weights(Roster& roster, bool copies_suffice = false);

}  // namespace harl
