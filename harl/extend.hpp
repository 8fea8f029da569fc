// All that a file needs to add an agent, a network, a callback or a script. docs/extending.md is
// the guide. Include LibTorch's own headers for what is used of it: <torch/types.h> has the
// operators, and <torch/nn.h> the modules.
#pragma once

// IWYU pragma: begin_exports
#include "harl/algorithms/actor_steps.hpp"
#include "harl/algorithms/algorithm.hpp"
#include "harl/algorithms/callback.hpp"
#include "harl/algorithms/collected_batch.hpp"
#include "harl/algorithms/scripts.hpp"
#include "harl/core/errors.hpp"
#include "harl/models/custom_network.hpp"
// IWYU pragma: end_exports
