// N agents cover N landmarks without bumping into each other.
//
// All share minus the sum, over landmarks, of the distance to the nearest agent. Each loses 1 for
// every other agent that it touches, and in v2 for itself as well.
#include "envs/mpe/scenario.hpp"

namespace harl::mpe {
namespace {

/// A landmark is covered by an agent whose centre is nearer than this.
constexpr double kCoveringDistance = 0.1;
/// An observation has room for each other agent's message, although none speaks.
constexpr int kUnusedWords = 2;

class Spread : public ScenarioRules {
 public:
  Spread(const Config& config, Edition edition)
      : count_(config[kCount].value_or(3)),
        local_ratio_(config[kLocalRatio]),
        touches_itself_(edition == Edition::k2022) {
    if (edition == Edition::k2022) return;
    if (curriculum_stage(config, 1) == 0) collision_cost_ = 0;
    ends_on_success = config[kTerminateOnSuccess];
    agent_sight_ = Sight::of_agents(config);
    landmark_sight_ = Sight::of_landmarks(config);
  }

  World make_world() const {
    World world{.landmarks = std::vector<Body>(count_)};
    add_agents(world, count_,
               {.role = "agent", .body = {.radius = 0.15, .collides = true, .movable = true}});
    return world;
  }

  HARL_PORTABLE void observe(const Scene& world, int agent, ObservationWriter& out) const {
    const Body& self = world.agents[agent].body;
    out.add(self.velocity);
    out.add(self.position);
    out.add_landmarks(world, self, landmark_sight_);
    const Sightings others = out.add_others(world, agent, agent_sight_);
    out.add_zeros(others.size() * kUnusedWords);
  }

  HARL_PORTABLE void reward(const Scene& world, std::span<float> rewards) const {
    double uncovered = 0;
    for (const Body& landmark : world.landmarks)
      uncovered += nearest_distance(landmark, world.agents);
    for (int index = 0; index < count_; ++index) {
      const int touched =
          count_touching(world.agents[index].body, world.agents) - (touches_itself_ ? 0 : 1);
      rewards[index] = -uncovered * (1 - local_ratio_) - touched * collision_cost_ * local_ratio_;
    }
  }

  HARL_PORTABLE bool terminal(const Scene& world) const {
    if (!ends_on_success) return false;
    size_t covered = 0;
    for (const Body& landmark : world.landmarks) {
      covered += nearest_distance(landmark, world.agents) < kCoveringDistance ? 1 : 0;
    }
    return covered == world.landmarks.size();
  }

 private:
  int count_;
  double local_ratio_;
  bool touches_itself_;
  double collision_cost_ = 1;
  Sight agent_sight_;
  Sight landmark_sight_;
};

const Registration<ScenarioEntry> of_2022(entry_of<Spread>("simple_spread_v2", Edition::k2022));
const Registration<ScenarioEntry> current(entry_of<Spread>("simple_spread_v4"));

}  // namespace
}  // namespace harl::mpe
