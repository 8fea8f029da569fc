// N agents cover N landmarks without bumping into each other.
//
// All share minus the sum, over landmarks, of the distance to the nearest agent. Each loses 1 for
// every agent that it touches, and in v2 that includes itself.
#include <algorithm>
#include <limits>

#include "envs/mpe/scenario.hpp"
#include "harl/core/text.hpp"

namespace harl::mpe {
namespace {

const Option<int> kAgentCount(options, "N", 3, "The number of agents and of landmarks in spread.",
                              between(1, 1000));

class Spread : public Scenario {
 public:
  explicit Spread(const Config& config)
      : count_(config[kAgentCount]), local_ratio_(config[kLocalRatio]) {}

  World make_world() const override {
    World world{.landmarks = std::vector<Body>(count_), .message_size = 2};
    for (int index = 0; index < count_; ++index) {
      world.agents.push_back({.name = text("agent_{}", index),
                              .body = {.radius = 0.15, .collides = true, .movable = true}});
    }
    return world;
  }

  void observe(const World& world, int agent, ObservationWriter& out) const override {
    const Agent& self = world.agents[agent];
    out.add(self.body.velocity);
    out.add(self.body.position);
    out.add_landmarks(world, self.body);
    for (const Agent& other : world.agents) {
      if (&other != &self) out.add(other.body.position - self.body.position);
    }
    for (const Agent& other : world.agents) {
      if (&other != &self) out.add(other.message);
    }
  }

  void reward(const World& world, std::span<float> rewards) const override {
    double uncovered = 0;
    for (const Body& landmark : world.landmarks) {
      double closest = std::numeric_limits<double>::infinity();
      for (const Agent& agent : world.agents) {
        closest = std::min(closest, distance(agent.body, landmark));
      }
      uncovered += closest;
    }
    for (int index = 0; index < count_; ++index) {
      const auto touched = std::ranges::count_if(world.agents, [&](const Agent& other) {
        return touch(other.body, world.agents[index].body);
      });
      rewards[index] = -uncovered * (1 - local_ratio_) - touched * local_ratio_;
    }
  }

 private:
  int count_;
  double local_ratio_;
};

const Registration<ScenarioEntry> registration({"simple_spread_v2", [](const Config& config) {
                                                  return std::make_shared<Spread>(config);
                                                }});

}  // namespace
}  // namespace harl::mpe
