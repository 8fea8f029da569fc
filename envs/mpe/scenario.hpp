#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "envs/mpe/observation.hpp"
#include "envs/mpe/options.hpp"
#include "envs/mpe/world.hpp"
#include "harl/core/config.hpp"
#include "harl/core/random.hpp"
#include "harl/core/registry.hpp"

namespace harl::mpe {

/// The rules of one task. It holds no state, so all copies of an environment share one.
class Scenario {
 public:
  virtual ~Scenario() = default;

  virtual World make_world() const = 0;
  /// Called once every body is at rest at a uniformly random place.
  virtual void pick_goals(World& /*world*/, RandomStream& /*random*/) const {}
  virtual void observe(const World& world, int agent, ObservationWriter& out) const = 0;
  virtual void reward(const World& world, std::span<float> rewards) const = 0;
  /// Whether the episode ends here, whatever the time limit.
  virtual bool terminal(const World& /*world*/) const { return false; }
};

struct ScenarioEntry {
  static constexpr std::string_view kKind = "scenario";

  std::string name;
  Edition edition;
  std::function<std::shared_ptr<const Scenario>(const Config&)> make;
};

/// The entry of a scenario whose constructor takes the config and the edition, the config alone,
/// or nothing.
template <class Rules>
ScenarioEntry entry_of(std::string name, Edition edition = Edition::kCurrent) {
  const auto make = [=]([[maybe_unused]] const Config& config) {
    if constexpr (std::is_constructible_v<Rules, Config, Edition>) {
      return std::make_shared<Rules>(config, edition);
    } else if constexpr (std::is_constructible_v<Rules, Config>) {
      return std::make_shared<Rules>(config);
    } else {
      return std::make_shared<Rules>();
    }
  };
  return {std::move(name), edition, make};
}

/// Appends `count` agents like `model`, with its name followed by _0, _1 and so on.
inline void add_agents(World& world, int count, const Agent& model) {
  for (int index = 0; index < count; ++index) {
    world.agents.emplace_back(model).name += "_" + std::to_string(index);
  }
}

}  // namespace harl::mpe
