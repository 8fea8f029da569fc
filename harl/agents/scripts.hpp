#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "harl/agents/actor.hpp"
#include "harl/core/config/json.hpp"
#include "harl/core/config/registry.hpp"

namespace harl {

/// What a script knows when it acts.
struct ScriptInput {
  std::span<const float> observation;
  std::span<const uint8_t> pixels;
  /// Empty if every action is available.
  std::span<const uint8_t> available_actions;
  /// The steps since the episode began.
  int step;
  RandomStream& random;
};

/// Writes an action, laid out as `Space` describes. Threads call it at the same time.
using ScriptFunction = std::function<void(const ScriptInput&, std::span<float> action)>;

/// A fixed behaviour that the option `scripted` can give to an agent. A file registers one with
/// `const Registration<Script> registration({...});`.
struct Script {
  static constexpr std::string_view kKind = "script";

  std::string name;
  std::string help;
  /// Throws a ConfigError if the script cannot play this agent.
  std::function<ScriptFunction(const AgentSpec&)> make;
};

/// Throws a RunError that names the agent's `chooser`, such as "script", unless the action is made
/// of the space's indices, which environments use in their tables. A Box's is clipped for them.
void require_indices(const Space& space, std::span<const float> action, std::string_view chooser,
                     const std::string& agent);

/// `script` is a registered name, or a list of actions to play in a cycle from each episode's
/// start. An action that is not available is replaced by the first that is.
std::unique_ptr<Actor> make_scripted_actor(const Json& script, const AgentSpec& agent);

}  // namespace harl
