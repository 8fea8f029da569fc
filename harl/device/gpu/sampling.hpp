#pragma once

#include <span>

#include "harl/core/system/kernel.hpp"
#include "harl/models/heads/distributions.hpp"

namespace harl {

/// One agent at one step. Each pointer is to device memory with a row for every environment.
struct SampledAgent {
  const float* outputs;
  /// Null without an action mask.
  const uint8_t* available;
  float* actions;
  float* log_probs;
  /// A second place for the actions, or null.
  float* previous_actions;
};

/// What agents with heads of one shape have in common.
struct Sampling {
  int envs;
  /// The widths of rows.
  int outputs;
  int mask;
  int action;
  int log_probs;
  int distribution;
  /// Room for a distribution in each environment.
  float* scratch;
  /// One for each environment. If it is null, the most likely actions are taken.
  RandomStream* random;
};

/// Chooses the agents' actions. They draw from each environment's stream in turn, as on the CPU.
/// The `parts` of `Categoricals` and the `scales` of `Normals` must be in device memory.
void launch_sampling(const Queue& queue, const Distributions& distributions,
                     const Sampling& sampling, std::span<const SampledAgent> agents);

}  // namespace harl
