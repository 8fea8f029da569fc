// Tag with food for the prey, and forests to hide in. Two agents see each other if they touch one
// forest, or if neither touches any. The adversaries' leader sees through forests, and has four
// words that its team hears.
//
// At each step, every touch between an adversary and a prey earns all adversaries 5 and costs that
// prey 5. An adversary pays 0.1 of its distance to the nearest prey. A prey earns 2 for each food
// that it touches, and pays 0.05 of its distance to the nearest, and twice tag's cost of straying.
#include <algorithm>
#include <array>

#include "envs/mpe/chase.hpp"
#include "envs/mpe/scenario.hpp"

namespace harl::mpe {
namespace {

const Option<int> kFood(options, "num_food", 2, "The number of places with food in world_comm.",
                        between(1, kMostBodies));
const Option<int> kForests(options, "num_forests", 2, "The number of forests in world_comm.",
                           between(0, kMostBodies));

constexpr int kLeader = 0;
constexpr double kCatchReward = 5;
constexpr Chase kDefaultChase{.adversary_count = 4, .prey_count = 2, .obstacle_count = 1};

using Colour = std::array<double, 3>;

/// The landmarks are the obstacles, then the food, then the forests. In the compact layout a place
/// does not tell what is in it, so landmarks' colours and agents' roles are observed too.
class WorldComm : public ScenarioRules {
 public:
  explicit WorldComm(const Config& config)
      : chase_(kDefaultChase.configured(config)),
        food_count_(config[kFood]),
        forest_count_(config[kForests]),
        agent_sight_(Sight::of_agents(config)),
        landmark_sight_(Sight::of_landmarks(config)) {}

  World make_world() const {
    World world = chase_.make_world(0.045);
    world.landmarks.insert(world.landmarks.end(), food_count_, Body{.radius = 0.03});
    world.landmarks.insert(world.landmarks.end(), forest_count_, Body{.radius = 0.3});
    world.message_size = 4;
    world.agents[kLeader].role = "leadadversary";
    world.agents[kLeader].speaks = true;
    for (int index = 1; index < chase_.adversary_count; ++index) --world.agents[index].number;
    return world;
  }

  HARL_PORTABLE void observe(const Scene& world, int agent, ObservationWriter& out) const {
    const Agent& self = world.agents[agent];
    out.add(self.body.velocity);
    out.add(self.body.position);
    const Sightings landmarks = out.add_landmarks(world, self.body, landmark_sight_);
    if (landmark_sight_.compact) {
      for (const Sighting& place : landmarks) out.add(colour(place));
    }
    const Sightings others = out.add_others(world, agent, agent_sight_, [&](const Agent& other) {
      return agent != kLeader && parted_by_forest(world, self.body, other.body);
    });
    if (agent_sight_.compact) {
      for (const Sighting& place : others) out.add_one_hot(3, role(place));
    }

    if (self.adversary) add_prey_velocities(world, others, agent_sight_, out);
    for (const Body& forest : forests(world)) out.add(touch(self.body, forest) ? 1.0 : -1.0);
    if (self.adversary) {
      out.add(world.agents[kLeader].message());
    } else {
      add_prey_velocities(world, others, agent_sight_, out);
    }
  }

  HARL_PORTABLE void reward(const Scene& world, std::span<float> rewards) const {
    const int catches = chase_.catches(world);
    for (size_t index = 0; index < rewards.size(); ++index) {
      const Agent& agent = world.agents[index];
      rewards[index] = agent.adversary ? kCatchReward * catches -
                                             0.1 * nearest_distance(agent.body, chase_.prey(world))
                                       : prey_reward(world, agent.body);
    }
  }

 private:
  HARL_PORTABLE std::span<const Body> forests(const Scene& world) const {
    return world.landmarks.last(forest_count_);
  }

  HARL_PORTABLE bool parted_by_forest(const Scene& world, const Body& a, const Body& b) const {
    bool parted = false;
    for (const Body& forest : forests(world)) {
      const bool holds_a = touch(a, forest);
      const bool holds_b = touch(b, forest);
      if (holds_a && holds_b) return false;
      parted |= holds_a || holds_b;
    }
    return parted;
  }

  HARL_PORTABLE Colour colour(const Sighting& landmark) const {
    if (!landmark.seen) return {};
    if (landmark.index < chase_.obstacle_count) return {0.25, 0.25, 0.25};
    if (landmark.index < chase_.obstacle_count + food_count_) return {0.15, 0.15, 0.65};
    return {0.6, 0.9, 0.6};
  }

  /// 0 for a prey, 1 for a follower, 2 for the leader and -1 for an empty place.
  HARL_PORTABLE int role(const Sighting& agent) const {
    if (!agent.seen) return -1;
    if (agent.index == kLeader) return 2;
    return agent.index < chase_.adversary_count ? 1 : 0;
  }

  HARL_PORTABLE double prey_reward(const Scene& world, const Body& prey) const {
    int eaten = 0;
    double nearest = kUnlimited;
    for (const Body& food : world.landmarks.subspan(chase_.obstacle_count, food_count_)) {
      eaten += touch(prey, food) ? 1 : 0;
      nearest = std::min(nearest, distance(prey, food));
    }
    return 2 * eaten - 0.05 * nearest - 2 * straying_cost(prey) -
           kCatchReward * count_touching(prey, chase_.adversaries(world));
  }

  Chase chase_;
  int food_count_;
  int forest_count_;
  Sight agent_sight_;
  Sight landmark_sight_;
};

const Registration<ScenarioEntry> registration(entry_of<WorldComm>("simple_world_comm_v3"));

}  // namespace
}  // namespace harl::mpe
