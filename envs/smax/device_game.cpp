#include "envs/smax/device_game.hpp"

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

}  // namespace harl::smax
