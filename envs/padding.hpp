#pragma once

#include <memory>

#include "envs/environment.hpp"

namespace harl {

/// Pads unlike agents to the widest, as HARL does and as the weights that it trained expect:
/// observations with zeros, extra Box dimensions ignored, extra Discrete actions meaning action 0.
/// The state stays as it was. If the agents are alike, this returns the environment itself.
std::unique_ptr<Environment> pad_agents(std::unique_ptr<Environment> environment);

}  // namespace harl
