// Two agents, three coloured landmarks. Each agent knows which landmark the other must reach, and
// has ten words to tell it.
//
// An agent's own reward is minus the other's distance to that landmark; the shared one is the mean
// of the two.
#include <array>

#include "envs/mpe/scenario.hpp"

namespace harl::mpe {
namespace {

class Reference : public ScenarioRules {
 public:
  explicit Reference(const Config& config) : local_ratio_(config[kLocalRatio]) {}

  static World make_world() {
    World world{.landmarks = std::vector<Body>(3), .message_size = 10};
    add_agents(world, 2, {.role = "agent", .speaks = true, .goal = 0});
    return world;
  }

  HARL_PORTABLE static void pick_goals(const Scene& world, RandomStream& random) {
    for (Agent& agent : world.agents) agent.goal = random.below(3);
  }

  HARL_PORTABLE static void observe(const Scene& world, int agent, ObservationWriter& out) {
    const Agent& self = world.agents[agent];
    out.add(self.body.velocity);
    out.add_landmarks(world, self.body);
    out.add_colour(self.goal, 0.75, 0.25);
    out.add(world.agents[1 - agent].message());
  }

  HARL_PORTABLE void reward(const Scene& world, std::span<float> rewards) const {
    std::array<double, 2> own{};
    for (const int agent : {0, 1}) {
      const Body& goal = world.landmarks[world.agents[agent].goal];
      own[agent] = -distance(world.agents[1 - agent].body, goal);
    }
    const double shared = (own[0] + own[1]) / 2;
    for (const int agent : {0, 1}) {
      rewards[agent] = shared * (1 - local_ratio_) + own[agent] * local_ratio_;
    }
  }

 private:
  double local_ratio_;
};

const Registration<ScenarioEntry> of_2022(entry_of<Reference>("simple_reference_v2",
                                                              Edition::k2022));
const Registration<ScenarioEntry> current(entry_of<Reference>("simple_reference_v3"));

}  // namespace
}  // namespace harl::mpe
