// Networks on rollouts that are kept on the GPU. Nothing here makes the host wait.
#pragma once

#include <span>

#include "harl/device/gpu/rows.hpp"
#include "harl/models/network.hpp"
#include "harl/models/torch/standard_module.hpp"

namespace harl::gpu {

/// The input at some steps, from the state before each of the first `sequences`. `networks` has
/// one for all the tracks, or one for each, all of one shape.
ModuleInput gather_input(std::span<const Network* const> networks, std::span<const Track> tracks,
                         const Rows& rows, int sequences);

/// `ComputeDevice::forward`.
void forward(const Network& network, const Batch& batch, bool store_states, const Readout& readout);

}  // namespace harl::gpu
