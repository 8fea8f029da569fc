// Fused actors on a GPU. A block has some environments, and lets every agent act in them. It is
// part of a larger kernel where the environments step on the GPU too (envs/device_rollout.hpp).
#pragma once

#include "harl/models/fused_gpu/head_plan.hpp"
#include "harl/models/fused_gpu/shared_tile.hpp"

namespace harl {
namespace gpu {

/// Agents that draw one after another and share a network, and so fill one tile.
struct ActingGroup {
  NetworkPlan network;
  HeadPlan head;
  Range agents;
};

struct Acting {
  HARL_PORTABLE Range envs_of(const Block& block) const {
    const int first = block.index * envs_per_block;
    return {first, std::min(first + envs_per_block, envs)};
  }

  /// `Actor::act` for every agent.
  HARL_PORTABLE void act(const Block& block, int t) const {
    const Range own = envs_of(block);
    const int count = own.end - own.begin;
    for (const ActingGroup& group : block[groups]) {
      const int members = group.agents.end - group.agents.begin;
      const SharedTile tile{block, group.network, members * envs_per_block, members * count};
      tile.load(block[tracks], [&](int row) {
        return Step{group.agents.begin + row / count, t, own.begin + row % count, false};
      });
      tile.load_states(block[tracks]);
      tile.forward();
      tile.store_next_states(block[tracks]);
      block.each(count, [&](int first) {
        for (int row = first; row < tile.rows; row += count) choose(tile, group.head, row);
      });
    }
  }

  HARL_PORTABLE void choose(const SharedTile& tile, const HeadPlan& head, int row) const {
    const Step step = tile.row_at(row).step;
    const ActorViews& agent = tile.block[agents][step.track];
    const float* outputs = tile.at(tile.plan.outputs)[row];
    float* distribution = tile.at(tile.plan.wide)[row];
    float* action = agent.actions.at(step.t, step.env);
    head.distribute(tile.block, outputs, agent.available.at(step.t, step.env), distribution,
                    [&](const auto& rows) {
                      random ? rows.sample(distribution, random[step.env], action)
                             : rows.mode(distribution, action);
                      rows.log_probs(distribution, action, agent.log_probs.at(step.t, step.env));
                    });
    const auto keep = [&](const float* values, StepView<float> array, int t) {
      for (int i = 0; i < array.width; ++i) array.at(t, step.env)[i] = values[i];
    };
    keep(action, agent.previous_actions, step.t + 1);
    keep(outputs, agent.outputs, step.t);
  }

  Attached<ActingGroup> groups;
  /// One of each for every agent that acts, in the order of drawing.
  Attached<TrackPlan> tracks;
  Attached<ActorViews> agents;
  int envs = 0;
  int envs_per_block = 0;
  /// One for each environment. If it is null, the most likely actions are taken.
  RandomStream* random = nullptr;
};

}  // namespace gpu

/// All that a launch with these actors needs.
struct GpuActors {
  /// One step of acting alone.
  void launch(const Queue& queue, int t) const;

  gpu::Acting acting;
  Grid grid;
  Attachments attachments;
};

}  // namespace harl
