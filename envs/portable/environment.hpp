#pragma once

#include <algorithm>
#include <cstring>
#include <utility>

#include "envs/environment.hpp"
#include "envs/portable/game.hpp"

namespace harl::portable {

/// The environment of some `Rules` (see game.hpp). A family adds how it is saved and drawn.
template <class Rules>
// NOLINTNEXTLINE(misc-multiple-inheritance): the second is an interface with a few defaults.
class RulesEnvironment : public Environment, public DeviceEnvironment {
 public:
  RulesEnvironment(const Rules& rules, TaskSpec spec) : game_{rules}, spec_(std::move(spec)) {
    spec_.observations_are_finite = true;  // They are made of a state of small integers.
  }

  const TaskSpec& spec() const final { return spec_; }

  void reset(RandomStream& random) final { game_.reset(memory(), random); }

  void step(Actions actions, const Outcome& outcome, RandomStream& random) final {
    for (int agent = 0; agent < spec_.agent_count(); ++agent) {
      game_.apply(memory(), agent, actions[agent].data());
    }
    const Ending ending = game_.advance(memory(), outcome.rewards, random);
    if (ending == Ending::kNone) return;
    std::ranges::fill(ending == Ending::kTerminated ? outcome.terminated : outcome.truncated, 1);
  }

  void observe(int agent, const ObservationSlot& slot) const final {
    game_.observe(memory(), agent, slot.values.data());
  }

  void observe_state(int agent, const ObservationSlot& slot) const final {
    if constexpr (WithState<Rules>) game_.observe_state(memory(), agent, slot.values.data());
  }

  void available_actions(int agent, std::span<uint8_t> mask) const final {
    game_.available_actions(memory(), agent, mask);
  }

  void episode_statistics(std::span<double> values) const final {
    if constexpr (WithStatistics<Rules>) game_.episode_statistics(memory(), values);
  }

  void serialize(const Archive& archive) final {
    archive.bounded_field("step", state().step, 0, rules().max_steps);
    serialize_state(archive);
  }

  int game_bytes() const final { return sizeof memory_; }
  void pack(std::span<std::byte> game) const final {
    std::memcpy(game.data(), &memory_, sizeof memory_);
  }
  void unpack(std::span<const std::byte> game) final {
    std::memcpy(&memory_, game.data(), sizeof memory_);
  }

  int shortest_episode() const override { return game_.rules.max_steps; }
  int shortest_cut_episode() const final { return game_.rules.max_steps; }
  bool rewards_are_equal() const final { return spec_.rewards_are_shared; }

  void launch_reset(const Queue& queue, const DeviceCopies& copies, int64_t episode) const final {
    Kernels<Rules>::reset(game_, queue, copies, episode);
  }

  void launch_step(const Queue& queue, const DeviceCopies& copies, int t) const final {
    Kernels<Rules>::step(game_, queue, copies, t);
  }

  bool launch_rollout(const Queue& queue, const DeviceCopies& copies, const GpuActors& actors,
                      int steps) const final {
    Kernels<Rules>::roll_out(game_, queue, copies, actors, steps);
    return true;
  }

 protected:
  Rules& rules() { return game_.rules; }
  Rules::State& state() { return memory_.state; }

 private:
  /// All of the state but its `step`.
  virtual void serialize_state(const Archive& archive) = 0;

  std::byte* memory() const { return reinterpret_cast<std::byte*>(&memory_); }

  Game<Rules> game_;
  TaskSpec spec_;
  /// A `Game` takes its memory as writable even where it only reads.
  mutable Game<Rules>::Memory memory_{};
};

}  // namespace harl::portable
