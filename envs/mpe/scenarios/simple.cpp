// One agent earns minus its squared distance to one landmark.
#include "envs/mpe/scenario.hpp"

namespace harl::mpe {
namespace {

class Simple : public ScenarioRules {
 public:
  static World make_world() {
    return {.agents = {{.role = "agent"}}, .landmarks = std::vector<Body>(1)};
  }

  HARL_PORTABLE static void observe(const Scene& world, int agent, ObservationWriter& out) {
    const Body& self = world.agents[agent].body;
    out.add(self.velocity);
    out.add(world.landmarks[0].position - self.position);
  }

  HARL_PORTABLE static void reward(const Scene& world, std::span<float> rewards) {
    rewards[0] = -(world.landmarks[0].position - world.agents[0].body.position).squared_length();
  }
};

const Registration<ScenarioEntry> registration(entry_of<Simple>("simple_v3"));

}  // namespace
}  // namespace harl::mpe
