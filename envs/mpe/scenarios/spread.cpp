// N agents cover N landmarks without bumping into each other.
//
// All share minus the sum, over landmarks, of the distance to the nearest agent. Each loses 1 for
// every other agent that it touches, and in v2 for itself as well.
#include "envs/mpe/scenario.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl::mpe {
namespace {

const Option<std::optional<int>> kFewest(options, "min_N", std::nullopt,
                                         "If set, each episode of simple_spread_v4 has from this "
                                         "many to N agents, and as many landmarks. "
                                         "The rest are absent, and are observed as zeros.",
                                         between(1, kMostBodies));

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
    const int fewest = config[kFewest].value_or(count_);
    if (fewest > count_) throw ConfigError(text("min_N is {}, but N is only {}", fewest, count_));
    if (fewest == count_) return;
    if (agent_sight_.limited() || landmark_sight_.limited()) {
      throw ConfigError(
          "min_N cannot be combined with radius, num_agent_neighbors or num_landmark_neighbors");
    }
    fewest_agents = fewest;
  }

  /// All bodies of a kind are alike. The other agents' messages follow their offsets.
  static void describe(EntityKind& /*landmarks*/, EntityKind& others) {
    const std::vector<int> offsets = std::exchange(others.columns, {});
    for (int other = 0; other < others.count; ++other) {
      others.columns.insert(others.columns.end(), {offsets[2 * other], offsets[2 * other + 1]});
      for (int word = 1; word <= kUnusedWords; ++word) {
        others.columns.push_back(offsets.back() + other * kUnusedWords + word);
      }
    }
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
    const int absent = count_ - static_cast<int>(world.agents.size());
    out.add_landmarks(world, self, landmark_sight_);
    out.add_zeros(2 * absent);
    const Sightings others = out.add_others(world, agent, agent_sight_);
    out.add_zeros(2 * absent + (others.size() + absent) * kUnusedWords);
  }

  HARL_PORTABLE void reward(const Scene& world, std::span<float> rewards) const {
    double uncovered = 0;
    for (const Body& landmark : world.landmarks)
      uncovered += nearest_distance(landmark, world.agents);
    for (size_t index = 0; index < world.agents.size(); ++index) {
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
