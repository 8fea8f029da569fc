// A whole rollout in one launch. The policies do not change meanwhile, so a block takes its
// environments through every step, and waits for no other.
#pragma once

#include "envs/device_step.hpp"
#include "harl/models/fused_gpu/acting.hpp"

namespace harl {

template <class Game>
struct RolloutKernel {
  static constexpr int kThreads = gpu::kTileThreads;

  HARL_PORTABLE void operator()(const Block& block) const {
    const Range own = acting.envs_of(block);
    for (int t = 0; t < steps; ++t) {
      acting.act(block, t);
      block.each(own.end - own.begin,
                 [&](int index) { CopyOnDevice<Game>(game, copies, own.begin + index).step(t); });
    }
  }

  Game game;
  DeviceCopies copies;
  gpu::Acting acting;
  int steps;
};

/// `DeviceEnvironment::launch_rollout` for a game.
template <class Game>
void launch_rollout_of(const Game& game, const Queue& queue, const DeviceCopies& copies,
                       const GpuActors& actors, int steps) {
  launch_blocks(queue, actors.grid, RolloutKernel<Game>{game, copies, actors.acting, steps},
                actors.attachments);
}

}  // namespace harl
