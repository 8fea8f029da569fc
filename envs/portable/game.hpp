// A game of simultaneous, discrete moves whose state has a fixed size is written once, as `Rules`,
// and then steps on the host and on a GPU. `Rules` is copied into kernels, so it holds no pointer.
// It has a plain struct `State`, a number `kMostAgents`, and these portable functions:
//
//   void reset(State& state, RandomStream& random) const;
//   bool step(State& state, const int* actions, std::span<float> rewards, RandomStream&) const;
//   void observe(const State& state, int agent, float* slot) const;
//   bool has_effect(const State& state, int agent, int action) const;
//
// `step` adds to rewards that start at 0, and returns whether the game is over for all. The frame
// counts `state.step`, and cuts an episode at `rules.max_steps`. An action without effect is
// masked, and must play as waiting does. Waiting itself is never masked. The rules may also have
//
//   void observe_state(const State& state, float* slot) const;
//   void statistics(const State& state, std::span<double> values) const;
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "envs/device_step.hpp"

namespace harl::portable {

template <class Rules>
concept WithState = requires(const Rules rules, const Rules::State state, float* slot) {
  rules.observe_state(state, slot);
};

template <class Rules>
concept WithStatistics = requires(const Rules rules, const Rules::State state,
                                  std::span<double> values) { rules.statistics(state, values); };

/// The `Game` that envs/device_step.hpp steps. The host steps it too.
template <class Rules>
struct Game {
  struct alignas(8) Memory {
    Rules::State state;
    std::array<int, Rules::kMostAgents> actions;
  };

  HARL_PORTABLE static Memory& of(std::byte* memory) { return *reinterpret_cast<Memory*>(memory); }

  HARL_PORTABLE void reset(std::byte* memory, RandomStream& random) const {
    of(memory).state = {};
    rules.reset(of(memory).state, random);
  }

  HARL_PORTABLE static void apply(std::byte* memory, int agent, const float* action) {
    of(memory).actions[agent] = static_cast<int>(action[0]);
  }

  HARL_PORTABLE Ending advance(std::byte* memory, std::span<float> rewards,
                               RandomStream& random) const {
    auto& [state, actions] = of(memory);
    for (float& reward : rewards) reward = 0;
    ++state.step;
    if (rules.step(state, actions.data(), rewards, random)) return Ending::kTerminated;
    return state.step >= rules.max_steps ? Ending::kTruncated : Ending::kNone;
  }

  HARL_PORTABLE void observe(std::byte* memory, int agent, float* slot) const {
    rules.observe(of(memory).state, agent, slot);
  }

  HARL_PORTABLE void available_actions(std::byte* memory, int agent,
                                       std::span<uint8_t> mask) const {
    int action = 0;
    for (uint8_t& open : mask) open = rules.has_effect(of(memory).state, agent, action++) ? 1 : 0;
  }

  HARL_PORTABLE void observe_state(std::byte* memory, int /*agent*/, float* slot) const
    requires WithState<Rules>
  {
    rules.observe_state(of(memory).state, slot);
  }

  HARL_PORTABLE void episode_statistics(std::byte* memory, std::span<double> values) const
    requires WithStatistics<Rules>
  {
    rules.statistics(of(memory).state, values);
  }

  Rules rules;
};

/// A family instantiates this in a file of its own, which nvcc compiles; see kernels.hpp.
template <class Rules>
struct Kernels {
  static void reset(const Game<Rules>& game, const Queue& queue, const DeviceCopies& copies,
                    int64_t episode);
  static void step(const Game<Rules>& game, const Queue& queue, const DeviceCopies& copies, int t);
  static void roll_out(const Game<Rules>& game, const Queue& queue, const DeviceCopies& copies,
                       const GpuActors& actors, int steps);
};

}  // namespace harl::portable
