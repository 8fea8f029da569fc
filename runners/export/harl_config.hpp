#pragma once

#include <string>
#include <vector>

#include "runners/setup/experiment.hpp"

namespace harl {

/// The config of a run with one team as HARL reads it: with all of HARL's keys, and no others.
/// `notes` gets a sentence on each thing that will be different there.
Json harl_config(const Experiment& experiment, std::vector<std::string>& notes);

}  // namespace harl
