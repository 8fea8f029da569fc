// The rules in which today's MuJoCo tasks and those of the HARL paper differ. Both families have
// these options.
#pragma once

#include <map>
#include <string>

#include "envs/mujoco/body.hpp"
#include "envs/mujoco/model.hpp"
#include "harl/core/config/config.hpp"

namespace harl::mujoco {

CapsuleInertia capsule_inertia(const Config& config, Version version);

/// Whether the control cost is charged on actions as they were sampled. MuJoCo clips them for the
/// motors either way.
bool charges_raw_actions(const Config& config, Version version);

/// Both options' values with `auto` worked out, for `TaskSpec::settled_options`.
std::map<std::string, std::string> settled_options(const Config& config, Version version);

}  // namespace harl::mujoco
