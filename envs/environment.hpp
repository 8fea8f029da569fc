#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "harl/core/archive.hpp"
#include "harl/core/config.hpp"
#include "harl/core/random.hpp"
#include "harl/core/registry.hpp"
#include "harl/core/task_spec.hpp"
#include "harl/core/trajectories.hpp"

namespace harl {

/// Each agent's action, laid out as `Space` describes. Box actions are within their bounds.
using Actions = std::span<const std::span<const float>>;

/// What a step did to each agent. Every element is 0 when the step begins.
struct Outcome {
  std::span<float> rewards;
  /// The agent reached an ending of the game, such as its death.
  std::span<uint8_t> terminated;
  /// A time limit cut the agent's episode short.
  std::span<uint8_t> truncated;
};

/// One copy of a game in which all agents act at once, as in PettingZoo's parallel API.
///
/// An agent that was terminated or truncated stays out, and the episode ends when all are out. An
/// agent that is out is still observed and may still be rewarded; its actions must be ignored.
/// All randomness comes from the stream passed in, which is keyed by environment and episode.
/// Copies run on several threads at once, so they may share nothing that changes.
class Environment {
 public:
  virtual ~Environment() = default;

  virtual const TaskSpec& spec() const = 0;

  /// Starts an episode that owes nothing to the ones before it.
  virtual void reset(RandomStream& random) = 0;
  virtual void step(Actions actions, const Outcome& outcome, RandomStream& random) = 0;

  /// Writes every element of the slot, which holds stale data.
  virtual void observe(int agent, const ObservationSlot& slot) const = 0;
  /// Called if the spec has a `state`. `agent` is 0 unless it is `state_per_agent`.
  virtual void observe_state(int /*agent*/, const ObservationSlot& /*slot*/) const {}
  /// Called for an agent that `has_action_mask`. Writes 0 or 1 to every element.
  virtual void available_actions(int /*agent*/, std::span<uint8_t> /*mask*/) const {}
  /// Called when an episode ends, with one element for each of the spec's `statistics`.
  virtual void episode_statistics(std::span<double> /*values*/) const {}

  /// Saves or restores all that the rest of the episode depends on, exactly.
  virtual void serialize(const Archive& archive) = 0;
};

/// Makes one more copy of a configured environment.
using EnvironmentFactory = std::function<std::unique_ptr<Environment>()>;

/// A family of environments, chosen by `main_args.env`. A file registers one with
/// `const Registration<EnvironmentFamily> registration({...});`.
struct EnvironmentFamily {
  static constexpr std::string_view kKind = "environment";

  std::string name;
  std::string help;
  /// Groups in the section "env_args".
  OptionGroups options;
  /// Reads the options that have an effect, and checks them. It is called once for a run.
  std::function<EnvironmentFactory(const Config&)> configure;
  /// `env_args`, as JSON, for each task of the family. `harl list` shows them, and tests run them.
  std::function<std::vector<std::string>()> tasks;
};

enum class StateType { kEnvironmentProvided, kFeaturePruned };

/// `env_args.state_type`. A family that has a view of the state for each agent reads it too.
StateType state_type(const Config& config);

extern const Option<bool> kPadAgents;

/// Configures the family, and pads its agents if the config says so.
EnvironmentFactory make_factory(const EnvironmentFamily& family, const Config& config);

/// The groups of a family's config: its own, and those that every family has.
OptionGroups environment_options(const EnvironmentFamily& family);

}  // namespace harl
