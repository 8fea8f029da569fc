// The environment `my_env`: two agents start at random on a line of cells, and have to meet.
// envs/environment.hpp, among harl's headers, has all that an environment can do.
#include <algorithm>
#include <array>

#include "envs/environment.hpp"
#include "envs/frame.hpp"

namespace {

using namespace harl;

// Each option is a key under `env_args`, and a flag.
OptionGroup options("env_args");
const Option<int> kCells(options, "cells", 9, "The length of the line.", between(2, 1000));

constexpr int kTimeLimit = 20;

class Game : public Environment {
 public:
  explicit Game(int cells) : cells_(cells) {
    const Space seen = Space::box(2, -1, 1);
    const Space moves = Space::discrete(3);  // Left, stay, right.
    spec_ = {.name = text("my_env-{}", cells),
             .agents = {{"agent_0", seen, moves}, {"agent_1", seen, moves}},
             .rewards_are_shared = true,
             .statistics = {"met"}};
  }

  const TaskSpec& spec() const override { return spec_; }

  // All randomness must come from `random`, so that a seed decides a run.
  void reset(RandomStream& random) override {
    for (int& place : places_) place = random.below(cells_);
    steps_ = 0;
  }

  void step(Actions actions, const Outcome& outcome, RandomStream& /*random*/) override {
    for (int agent = 0; agent < 2; ++agent) {
      const int move = static_cast<int>(actions[agent][0]) - 1;
      places_[agent] = std::clamp(places_[agent] + move, 0, cells_ - 1);
    }
    ++steps_;
    std::ranges::fill(outcome.rewards, met() ? 1.0F : -0.05F);
    std::ranges::fill(outcome.terminated, met());
    std::ranges::fill(outcome.truncated, !met() && steps_ >= kTimeLimit);
  }

  // Its own place, and the way to the other agent.
  void observe(int agent, const ObservationSlot& slot) const override {
    slot.values[0] = static_cast<float>(places_[agent]) / cells_;
    slot.values[1] = static_cast<float>(places_[1 - agent] - places_[agent]) / cells_;
  }

  void episode_statistics(std::span<double> values) const override { values[0] = met(); }

  // All that the rest of an episode depends on, so that a resumed run is exact.
  void serialize(const Archive& archive) override {
    archive.bounded_field("places", places_, 0, cells_ - 1);
    archive.field("steps", steps_);
  }

  void draw(Frame& frame) override {
    frame.view = {{-1, -cells_ / 4.0}, {1.0 * cells_, cells_ / 4.0}};
    frame.line({{0, 0}, {cells_ - 1.0, 0}}, 0.05, Frame::kGrey);
    for (int agent = 0; agent < 2; ++agent) {
      frame.circle({1.0 * places_[agent], 0}, 0.4 - 0.1 * agent, Frame::palette(agent));
    }
  }

 private:
  bool met() const { return places_[0] == places_[1]; }

  int cells_;
  TaskSpec spec_;
  std::array<int, 2> places_{};
  int steps_ = 0;
};

const Registration<EnvironmentFamily> registration({
    .name = "my_env",
    .help = "Two agents meet on a line.",
    .options = {&options},
    .configure = [](const Config& config) -> EnvironmentFactory {
      return [cells = config[kCells]] { return std::make_unique<Game>(cells); };
    },
    .tasks = []() -> std::vector<std::string> { return {R"({"cells": 9})"}; },
});

}  // namespace
