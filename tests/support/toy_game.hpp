#pragma once

#include <algorithm>
#include <functional>
#include <memory>

#include "envs/environment.hpp"

namespace harl::testing {

/// All that a toy game remembers. `cue` and `luck` are drawn when an episode starts.
struct ToyState {
  int step = 0;
  /// 0 or 1.
  int cue = 0;
  /// In [0, 1).
  double luck = 0;
};

/// An environment made of functions, for tests with known answers.
struct ToyRules {
  TaskSpec spec;
  /// Gets the state before the step is counted.
  std::function<void(const ToyState&, Actions, const Outcome&)> step;
  /// The slot starts at zero.
  std::function<void(const ToyState&, int agent, const ObservationSlot&)> observe;
  std::function<void(const ToyState&, int agent, std::span<uint8_t>)> mask;
};

class ToyGame : public Environment {
 public:
  explicit ToyGame(ToyRules rules) : rules_(std::move(rules)) {}

  const TaskSpec& spec() const override { return rules_.spec; }
  void reset(RandomStream& random) override { state_ = {0, random.below(2), random.uniform()}; }
  void step(Actions actions, const Outcome& outcome, RandomStream& /*random*/) override {
    rules_.step(state_, actions, outcome);
    ++state_.step;
  }
  void observe(int agent, const ObservationSlot& slot) const override {
    std::ranges::fill(slot.values, 0);
    std::ranges::fill(slot.pixels, 0);
    rules_.observe(state_, agent, slot);
  }
  void available_actions(int agent, std::span<uint8_t> mask) const override {
    rules_.mask(state_, agent, mask);
  }
  void serialize(const Archive& archive) override {
    archive.field("step", state_.step);
    archive.field("cue", state_.cue);
    archive.field("luck", state_.luck);
  }

 private:
  ToyRules rules_;
  ToyState state_;
};

inline EnvironmentFactory toy_factory(ToyRules rules) {
  rules.spec.name = "toy";
  return [rules] { return std::make_unique<ToyGame>(rules); };
}

}  // namespace harl::testing
