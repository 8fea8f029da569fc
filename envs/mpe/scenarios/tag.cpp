// Adversaries chase faster prey among obstacles.
//
// At each step, every touch between an adversary and a prey earns all adversaries 10 and costs
// that prey 10. Prey also pay for straying from the middle.
#include <algorithm>
#include <array>

#include "envs/mpe/chase.hpp"
#include "envs/mpe/scenario.hpp"

namespace harl::mpe {
namespace {

constexpr double kCatchReward = 10;
constexpr std::array kPreyPaceByStage = {0.5, 0.75, 1.0};
constexpr Chase kDefaultChase{.adversary_count = 3, .prey_count = 1, .obstacle_count = 2};

class Tag : public Scenario {
 public:
  explicit Tag(const Config& config)
      : chase_(kDefaultChase.configured(config)),
        prey_pace_(kPreyPaceByStage[curriculum_stage(config, kPreyPaceByStage.size() - 1)]),
        ends_on_success_(config[kTerminateOnSuccess]),
        agent_sight_(Sight::of_agents(config)),
        landmark_sight_(Sight::of_landmarks(config)) {}

  World make_world() const override { return chase_.make_world(0.05, prey_pace_); }

  void observe(const World& world, int agent, ObservationWriter& out) const override {
    const Body& self = world.agents[agent].body;
    out.add(self.velocity);
    out.add(self.position);
    out.add_landmarks(world, self, landmark_sight_);
    const Sightings others = out.add_others(world, agent, agent_sight_);
    add_prey_velocities(world, others, agent_sight_, out);
  }

  void reward(const World& world, std::span<float> rewards) const override {
    std::ranges::fill(rewards.first(chase_.adversary_count), kCatchReward * chase_.catches(world));
    for (size_t index = chase_.adversary_count; index < rewards.size(); ++index) {
      const Body& prey = world.agents[index].body;
      rewards[index] =
          -kCatchReward * count_touching(prey, chase_.adversaries(world)) - straying_cost(prey);
    }
  }

  bool terminal(const World& world) const override {
    return ends_on_success_ && std::ranges::all_of(chase_.prey(world), [&](const Agent& prey) {
             return count_touching(prey.body, chase_.adversaries(world)) > 0;
           });
  }

 private:
  Chase chase_;
  double prey_pace_;
  bool ends_on_success_;
  Sight agent_sight_;
  Sight landmark_sight_;
};

const Registration<ScenarioEntry> registration(entry_of<Tag>("simple_tag_v4"));

}  // namespace
}  // namespace harl::mpe
