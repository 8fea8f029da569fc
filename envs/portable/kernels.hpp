#pragma once

#include "envs/device_rollout.hpp"
#include "envs/portable/game.hpp"

namespace harl::portable {

template <class Rules>
void Kernels<Rules>::reset(const Game<Rules>& game, const Queue& queue, const DeviceCopies& copies,
                           int64_t episode) {
  // The frame passes over a function whose signature it does not know.
  static_assert(StepsAtRandom<Game<Rules>> && MasksActions<Game<Rules>> &&
                HasOwnState<Game<Rules>> == WithState<Rules> &&
                ReportsStatistics<Game<Rules>> == WithStatistics<Rules>);
  launch(queue, copies.count, ResetKernel<Game<Rules>>{game, copies, episode});
}

template <class Rules>
void Kernels<Rules>::step(const Game<Rules>& game, const Queue& queue, const DeviceCopies& copies,
                          int t) {
  launch(queue, copies.count, StepKernel<Game<Rules>>{game, copies, t});
}

template <class Rules>
void Kernels<Rules>::roll_out(const Game<Rules>& game, const Queue& queue,
                              const DeviceCopies& copies, const GpuActors& actors, int steps) {
  launch_rollout_of(game, queue, copies, actors, steps);
}

}  // namespace harl::portable
