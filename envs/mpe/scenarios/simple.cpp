// One agent earns minus its squared distance to one landmark.
#include "envs/mpe/scenario.hpp"

namespace harl::mpe {
namespace {

class Simple : public Scenario {
 public:
  World make_world() const override {
    return {.agents = {{.name = "agent_0"}}, .landmarks = std::vector<Body>(1)};
  }

  void observe(const World& world, int agent, ObservationWriter& out) const override {
    const Body& self = world.agents[agent].body;
    out.add(self.velocity);
    out.add(world.landmarks[0].position - self.position);
  }

  void reward(const World& world, std::span<float> rewards) const override {
    rewards[0] = -(world.landmarks[0].position - world.agents[0].body.position).squared_length();
  }
};

const Registration<ScenarioEntry> registration(entry_of<Simple>("simple_v3"));

}  // namespace
}  // namespace harl::mpe
