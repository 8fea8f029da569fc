// N agents know which of N landmarks is the goal. One adversary must infer it from where they go.
//
// The adversary earns minus its distance to the goal. Each agent earns that distance, less the
// distance from the goal to the nearest agent.
#include "envs/mpe/scenario.hpp"

namespace harl::mpe {
namespace {

constexpr int kAdversary = 0;
/// The agent that holds the goal of all.
constexpr int kFirstAgent = 1;

class Adversary : public ScenarioRules {
 public:
  explicit Adversary(const Config& config)
      : count_(config[kCount].value_or(2)),
        agent_sight_(Sight::of_agents(config)),
        landmark_sight_(Sight::of_landmarks(config)) {}

  World make_world() const {
    World world{.landmarks = std::vector(count_, Body{.radius = 0.08})};
    const Body body{.radius = 0.15, .movable = true};
    add_agents(world, 1, {.role = "adversary", .body = body, .adversary = true});
    add_agents(world, count_, {.role = "agent", .body = body});
    world.agents[kFirstAgent].goal = 0;
    return world;
  }

  HARL_PORTABLE void pick_goals(const Scene& world, RandomStream& random) const {
    world.agents[kFirstAgent].goal = random.below(count_);
  }

  HARL_PORTABLE void observe(const Scene& world, int agent, ObservationWriter& out) const {
    const Body& self = world.agents[agent].body;
    if (agent != kAdversary) out.add(goal(world).position - self.position);
    out.add_landmarks(world, self, landmark_sight_);
    out.add_others(world, agent, agent_sight_);
  }

  HARL_PORTABLE void reward(const Scene& world, std::span<float> rewards) const {
    const double misled = distance(world.agents[kAdversary].body, goal(world));
    reward_all(rewards, misled - nearest_distance(goal(world), world.agents.last(count_)));
    rewards[kAdversary] = -misled;
  }

 private:
  HARL_PORTABLE static const Body& goal(const Scene& world) {
    return world.landmarks[world.agents[kFirstAgent].goal];
  }

  int count_;
  Sight agent_sight_;
  Sight landmark_sight_;
};

const Registration<ScenarioEntry> registration(entry_of<Adversary>("simple_adversary_v3"));

}  // namespace
}  // namespace harl::mpe
