#pragma once

#include <memory>

#include "runners/collect/stepper.hpp"

namespace harl {

/// The agents that just follow their networks, and so can act on the GPU.
std::vector<int> plain_agents(const Roster& roster);

/// For policies on a GPU, where all environments go through each step together. They step there too
/// if they have kernels, and nobody needs their steps on the host.
std::unique_ptr<Stepper> make_gpu_stepper(const StepperSetup& setup);

}  // namespace harl
