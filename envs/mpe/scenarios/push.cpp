// An agent must reach one of two landmarks, the green or the blue. An adversary that is not told
// which tries to push it away.
//
// The agent earns minus its distance to the goal; the adversary earns that distance less its own.
#include "envs/mpe/scenario.hpp"

namespace harl::mpe {
namespace {

constexpr int kAdversary = 0;
constexpr int kAgent = 1;

class Push : public Scenario {
 public:
  explicit Push(const Config& config)
      : agent_sight_(Sight::of_agents(config)), landmark_sight_(Sight::of_landmarks(config)) {}

  World make_world() const override {
    const Body body{.collides = true, .movable = true};
    return {.agents = {{.name = "adversary_0", .body = body, .adversary = true},
                       {.name = "agent_0", .body = body, .goal = 0}},
            .landmarks = std::vector<Body>(2)};
  }

  void pick_goals(World& world, RandomStream& random) const override {
    world.agents[kAgent].goal = random.below(2);
  }

  void observe(const World& world, int agent, ObservationWriter& out) const override {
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

  void reward(const World& world, std::span<float> rewards) const override {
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
