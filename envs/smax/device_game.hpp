#pragma once

#include <cstddef>
#include <span>

#include "envs/device_step.hpp"
#include "envs/smax/match.hpp"

namespace harl::smax {

/// The `Game` that envs/device_step.hpp steps. One copy's memory holds the arrays of its `Match`.
struct DeviceGame {
  HARL_PORTABLE void reset(std::byte* memory, RandomStream& random) const {
    match(memory).reset(random);
  }
  HARL_PORTABLE void apply(std::byte* memory, int agent, const float* action) const {
    match(memory).order_ally(agent, action[0]);
  }
  HARL_PORTABLE Ending advance(std::byte* memory, std::span<float> rewards,
                               RandomStream& random) const {
    return match(memory).play(rewards, random);
  }
  HARL_PORTABLE Ending ending_of(std::byte* memory, int agent) const {
    return match(memory).ending_of(agent);
  }
  HARL_PORTABLE void observe(std::byte* memory, int agent, float* slot) const {
    match(memory).observe(agent, slot);
  }
  HARL_PORTABLE void observe_state(std::byte* memory, int agent, float* slot) const {
    match(memory).observe_state(agent, slot);
  }
  HARL_PORTABLE void available_actions(std::byte* memory, int agent,
                                       std::span<uint8_t> mask) const {
    match(memory).available_actions(agent, mask);
  }
  HARL_PORTABLE void episode_statistics(std::byte* memory, std::span<double> values) const {
    match(memory).statistics(values);
  }

  HARL_PORTABLE Match<BorrowedStorage> match(std::byte* memory) const {
    return {terms, BorrowedStorage{memory}};
  }

  void launch_reset(const Queue& queue, const DeviceCopies& copies, int64_t episode) const;
  void launch_step(const Queue& queue, const DeviceCopies& copies, int t) const;
  void launch_rollout(const Queue& queue, const DeviceCopies& copies, const GpuActors& actors,
                      int steps) const;

  Terms terms;
};

}  // namespace harl::smax
