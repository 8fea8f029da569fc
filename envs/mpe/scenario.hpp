#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "envs/device_rollout.hpp"
#include "envs/mpe/game.hpp"
#include "envs/mpe/options.hpp"
#include "harl/core/config/config.hpp"
#include "harl/core/config/registry.hpp"
#include "harl/core/spaces/entities.hpp"

namespace harl::mpe {

/// A task's rules derive from this. They are plain bytes that never change, and add `make_world`,
/// `observe` and `reward` as `Scenario` has them. All but `make_world` run on the GPU as well.
struct ScenarioRules {
  HARL_PORTABLE static void pick_goals(const Scene& /*world*/, RandomStream& /*random*/) {}
  HARL_PORTABLE static bool terminal(const Scene& /*world*/) { return false; }

  /// Completes the entities of an observation, whose features so far are their offsets. In most
  /// tasks a body's place tells its colour or its role.
  static void describe(EntityKind& landmarks, EntityKind& others) {
    landmarks.label_by_place();
    others.label_by_place();
  }

  /// Whether `terminal` can be true.
  bool ends_on_success = false;
  /// Unless it is 0, an episode has from this many to all of the agents, and as many landmarks.
  int fewest_agents = 0;
};

/// The rules of one task behind one interface. All copies of an environment share one.
class Scenario {
 public:
  virtual ~Scenario() = default;

  virtual World make_world() const = 0;
  /// Called once every body is at rest at a uniformly random place.
  virtual void pick_goals(const Scene& world, RandomStream& random) const = 0;
  virtual void observe(const Scene& world, int agent, ObservationWriter& out) const = 0;
  virtual void reward(const Scene& world, std::span<float> rewards) const = 0;
  /// Whether the episode ends here, whatever the time limit.
  virtual bool terminal(const Scene& world) const = 0;
  virtual bool can_be_terminal() const = 0;
  virtual int fewest_agents() const = 0;
  virtual void describe(EntityKind& landmarks, EntityKind& others) const = 0;

  virtual void launch_reset(const Queue& queue, const Terms& terms, const GameLayout& layout,
                            const DeviceCopies& copies, int64_t episode) const = 0;
  virtual void launch_step(const Queue& queue, const Terms& terms, const GameLayout& layout,
                           const DeviceCopies& copies, int t) const = 0;
  virtual bool launch_rollout(const Queue& /*queue*/, const Terms& /*terms*/,
                              const GameLayout& /*layout*/, const DeviceCopies& /*copies*/,
                              const GpuActors& /*actors*/, int /*steps*/) const {
    return false;
  }
};

template <class Rules>
class ScenarioOf final : public Scenario {
 public:
  explicit ScenarioOf(const Rules& rules) : rules_(rules) {}

  World make_world() const override { return rules_.make_world(); }
  void pick_goals(const Scene& world, RandomStream& random) const override {
    rules_.pick_goals(world, random);
  }
  void observe(const Scene& world, int agent, ObservationWriter& out) const override {
    rules_.observe(world, agent, out);
  }
  void reward(const Scene& world, std::span<float> rewards) const override {
    rules_.reward(world, rewards);
  }
  bool terminal(const Scene& world) const override { return rules_.terminal(world); }
  bool can_be_terminal() const override { return rules_.ends_on_success; }
  int fewest_agents() const override { return rules_.fewest_agents; }
  void describe(EntityKind& landmarks, EntityKind& others) const override {
    rules_.describe(landmarks, others);
  }

  void launch_reset(const Queue& queue, const Terms& terms, const GameLayout& layout,
                    const DeviceCopies& copies, int64_t episode) const override {
    launch(queue, copies.count, ResetKernel<Game>{{rules_, terms, layout}, copies, episode});
  }
  void launch_step(const Queue& queue, const Terms& terms, const GameLayout& layout,
                   const DeviceCopies& copies, int t) const override {
    launch(queue, copies.count, StepKernel<Game>{{rules_, terms, layout}, copies, t});
  }
  bool launch_rollout(const Queue& queue, const Terms& terms, const GameLayout& layout,
                      const DeviceCopies& copies, const GpuActors& actors,
                      int steps) const override {
    launch_rollout_of(Game{rules_, terms, layout}, queue, copies, actors, steps);
    return true;
  }

 private:
  using Game = DeviceGame<Rules>;

  Rules rules_;
};

struct ScenarioEntry {
  static constexpr std::string_view kKind = "scenario";

  std::string name;
  Edition edition;
  std::function<std::shared_ptr<const Scenario>(const Config&)> make;
};

/// The entry of rules whose constructor takes the config and the edition, the config alone, or
/// nothing.
template <class Rules>
ScenarioEntry entry_of(std::string name, Edition edition = Edition::kCurrent) {
  const auto make = [=]([[maybe_unused]] const Config& config) {
    if constexpr (std::is_constructible_v<Rules, Config, Edition>) {
      return std::make_shared<ScenarioOf<Rules>>(Rules(config, edition));
    } else if constexpr (std::is_constructible_v<Rules, Config>) {
      return std::make_shared<ScenarioOf<Rules>>(Rules(config));
    } else {
      return std::make_shared<ScenarioOf<Rules>>(Rules());
    }
  };
  return {std::move(name), edition, make};
}

/// Appends `count` agents like `model`, numbered from 0.
inline void add_agents(World& world, int count, const Agent& model) {
  for (int index = 0; index < count; ++index) world.agents.emplace_back(model).number = index;
}

HARL_PORTABLE inline void reward_all(std::span<float> rewards, double reward) {
  for (float& own : rewards) own = static_cast<float>(reward);
}

}  // namespace harl::mpe
