// The arrays of a rollout that are placed, carried over or lent together.
#pragma once

#include "harl/buffers/rollout.hpp"
#include "harl/device/host_transfer.hpp"

namespace harl {

/// Those of T + 1 steps that environments write.
AnyArrays observed_arrays(const Trajectories& steps);
/// Those, and the actors' memory: all that is carried over.
AnyArrays lasting_arrays(const Rollout& rollout);
/// The last observations of episodes that a time limit cut.
AnyArrays final_arrays(const Trajectories& steps);
/// Adds their written rows to a transfer, for which a GPU's arrays grow.
void add_final_rows(const Trajectories& steps, HostTransfer& transfer);
/// All but the final ones.
AnyArrays full_arrays(const Rollout& rollout);
AnyArrays all_arrays(const Rollout& rollout);
/// All that an actor reads and writes.
AnyArrays actor_arrays(std::span<ActorBuffer* const> agents);

}  // namespace harl
