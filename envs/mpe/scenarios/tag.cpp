// Adversaries chase faster prey among obstacles.
//
// At each step, every touch between an adversary and a prey earns all adversaries 10 and costs
// that prey 10. Prey also pay for straying from the middle.
#include <array>

#include "envs/mpe/chase.hpp"
#include "envs/mpe/scenario.hpp"

namespace harl::mpe {
namespace {

constexpr double kCatchReward = 10;
constexpr std::array kPreyPaceByStage = {0.5, 0.75, 1.0};
constexpr Chase kDefaultChase{.adversary_count = 3, .prey_count = 1, .obstacle_count = 2};

class Tag : public ScenarioRules {
 public:
  explicit Tag(const Config& config)
      : chase_(kDefaultChase.configured(config)),
        prey_pace_(kPreyPaceByStage[curriculum_stage(config, kPreyPaceByStage.size() - 1)]),
        agent_sight_(Sight::of_agents(config)),
        landmark_sight_(Sight::of_landmarks(config)) {
    ends_on_success = config[kTerminateOnSuccess];
  }

  World make_world() const { return chase_.make_world(0.05, prey_pace_); }

  HARL_PORTABLE void observe(const Scene& world, int agent, ObservationWriter& out) const {
    const Body& self = world.agents[agent].body;
    out.add(self.velocity);
    out.add(self.position);
    out.add_landmarks(world, self, landmark_sight_);
    const Sightings others = out.add_others(world, agent, agent_sight_);
    add_prey_velocities(world, others, agent_sight_, out);
  }

  HARL_PORTABLE void reward(const Scene& world, std::span<float> rewards) const {
    reward_all(rewards.first(chase_.adversary_count), kCatchReward * chase_.catches(world));
    for (size_t index = chase_.adversary_count; index < rewards.size(); ++index) {
      const Body& prey = world.agents[index].body;
      rewards[index] =
          -kCatchReward * count_touching(prey, chase_.adversaries(world)) - straying_cost(prey);
    }
  }

  HARL_PORTABLE bool terminal(const Scene& world) const {
    if (!ends_on_success) return false;
    int caught = 0;
    for (const Agent& prey : chase_.prey(world)) {
      caught += count_touching(prey.body, chase_.adversaries(world)) > 0 ? 1 : 0;
    }
    return caught == chase_.prey_count;
  }

 private:
  Chase chase_;
  double prey_pace_;
  Sight agent_sight_;
  Sight landmark_sight_;
};

const Registration<ScenarioEntry> registration(entry_of<Tag>("simple_tag_v4"));

}  // namespace
}  // namespace harl::mpe
