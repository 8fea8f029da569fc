// An agent must reach one of two landmarks, the green or the blue. An adversary that is not told
// which tries to push it away.
//
// The agent earns minus its distance to the goal; the adversary earns that distance less its own.
#include "envs/mpe/scenario.hpp"

namespace harl::mpe {
namespace {

constexpr int kAdversary = 0;
constexpr int kAgent = 1;

class Push : public ScenarioRules {
 public:
  explicit Push(const Config& config)
      : agent_sight_(Sight::of_agents(config)), landmark_sight_(Sight::of_landmarks(config)) {}

  static World make_world() {
    const Body body{.collides = true, .movable = true};
    return {.agents = {{.role = "adversary", .body = body, .adversary = true},
                       {.role = "agent", .body = body, .goal = 0}},
            .landmarks = std::vector<Body>(2)};
  }

  HARL_PORTABLE static void pick_goals(const Scene& world, RandomStream& random) {
    world.agents[kAgent].goal = random.below(2);
  }

  HARL_PORTABLE void observe(const Scene& world, int agent, ObservationWriter& out) const {
    const Agent& self = world.agents[agent];
    out.add(self.body.velocity);
    if (agent == kAgent) {
      out.add(world.landmarks[self.goal].position - self.body.position);
      out.add_colour(self.goal + 1, 0.75, 0.25);
      for (const Sighting& place : out.add_landmarks(world, self.body, landmark_sight_)) {
        if (place.seen) {
          out.add_colour(place.index + 1, 0.9, 0.1);
        } else {
          out.add_zeros(3);
        }
      }
    } else {
      out.add_landmarks(world, self.body, landmark_sight_);
    }
    out.add_others(world, agent, agent_sight_);
  }

  HARL_PORTABLE static void reward(const Scene& world, std::span<float> rewards) {
    const Body& goal = world.landmarks[world.agents[kAgent].goal];
    const double kept_away = distance(world.agents[kAgent].body, goal);
    rewards[kAgent] = -kept_away;
    rewards[kAdversary] = kept_away - distance(world.agents[kAdversary].body, goal);
  }

 private:
  Sight agent_sight_;
  Sight landmark_sight_;
};

const Registration<ScenarioEntry> registration(entry_of<Push>("simple_push_v3"));

}  // namespace
}  // namespace harl::mpe
