// The parts of a rollout that cross between the host and the GPU together.
#pragma once

#include "harl/buffers/rollout.hpp"
#include "harl/device/transfer.hpp"

namespace harl {

/// Gives every array a mirror. Call it before a `Learner` is made for the rollout.
void move_to_gpu(Rollout& rollout);

/// The arrays of T + 1 steps that environments write.
std::vector<gpu::AnyArray> observed_arrays(const Trajectories& steps);
/// Those, and the actors' memory: all that is carried over.
std::vector<gpu::AnyArray> lasting_arrays(const Rollout& rollout);

/// The final observations of the episodes that the host's `bad_masks` say were cut. The mirrors
/// grow to hold them.
void add_finals(gpu::Transfer& transfer, const Trajectories& steps);

/// All that an actor reads and writes.
gpu::Transfer transfer_of(std::span<ActorBuffer* const> agents);
/// Every array.
gpu::Transfer transfer_of(const Rollout& rollout);

}  // namespace harl
