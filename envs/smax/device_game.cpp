#include "envs/smax/device_game.hpp"

#include "envs/device_rollout.hpp"

namespace harl::smax {

// The frame passes over a function whose signature it does not know.
static_assert(StepsAtRandom<DeviceGame> && LosesAgents<DeviceGame> && MasksActions<DeviceGame> &&
              HasOwnState<DeviceGame> && ReportsStatistics<DeviceGame>);

void DeviceGame::launch_reset(const Queue& queue, const DeviceCopies& copies,
                              int64_t episode) const {
  launch(queue, copies.count, ResetKernel<DeviceGame>{*this, copies, episode});
}

void DeviceGame::launch_step(const Queue& queue, const DeviceCopies& copies, int t) const {
  launch(queue, copies.count, StepKernel<DeviceGame>{*this, copies, t});
}

void DeviceGame::launch_rollout(const Queue& queue, const DeviceCopies& copies,
                                const GpuActors& actors, int steps) const {
  launch_rollout_of(*this, queue, copies, actors, steps);
}

}  // namespace harl::smax
