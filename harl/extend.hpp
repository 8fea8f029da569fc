// All that a file needs to add an agent, a team's update or policy, a network, a callback or a
// script. docs/extending.md is the guide. Include LibTorch's own headers for what is used of it:
// <torch/types.h> has the operators, and <torch/nn.h> the modules.
#pragma once

// IWYU pragma: begin_exports
#include "harl/agents/scripts.hpp"
#include "harl/algorithms/algorithm.hpp"
#include "harl/algorithms/team_update.hpp"
#include "harl/callbacks/callback.hpp"
#include "harl/callbacks/collected_batch.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/critics/critic_steps.hpp"
#include "harl/losses/actor_steps.hpp"
#include "harl/models/custom_network.hpp"
// IWYU pragma: end_exports
