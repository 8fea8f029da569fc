#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harl/core/config/config.hpp"
#include "harl/core/config/registry.hpp"
#include "harl/core/spaces/task_spec.hpp"
#include "harl/core/spaces/trajectories.hpp"
#include "harl/core/util/archive.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/random.hpp"

namespace harl {

/// Each agent's action, laid out as `Space` describes. Box actions are within their bounds,
/// unless the spec asks for them unclipped.
using Actions = std::span<const std::span<const float>>;

/// What a step did to each agent. Every element is 0 when the step begins.
struct Outcome {
  std::span<float> rewards;
  /// The agent reached an ending of the game, such as its death.
  std::span<uint8_t> terminated;
  /// A time limit cut the agent's episode short.
  std::span<uint8_t> truncated;
};

struct Frame;

/// A remote environment has failed. The learner is unharmed, so the run can still be saved.
class EnvironmentFailure : public RunError {
 public:
  using RunError::RunError;
};

/// One copy of a game in which all agents act at once, as in PettingZoo's parallel API. If its spec
/// `takes_turns`, a step is one move, and those who wait are absent from it.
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

  /// Comes before each rollout of training, with the steps that the run has made, for a reward or a
  /// difficulty that follows a schedule. Copies that are evaluated or filmed never get it.
  virtual void note_training_steps(int64_t /*steps*/) {}

  /// Saves or restores all that the rest of the episode depends on, exactly.
  virtual void serialize(const Archive& archive) = 0;

  /// Describes the game as it stands in an empty `Frame` (envs/frame.hpp), and changes nothing in
  /// the game. An environment that leaves the frame empty cannot be rendered.
  virtual void draw(Frame& /*frame*/) {}
  /// Comes before the first reset of a copy that is going to be drawn.
  virtual void prepare_to_draw() {}

  /// For a person who takes the agent's seat: what it knows, as lines of text, and what a Discrete
  /// action is called. Without them, that person is shown numbers.
  virtual std::string view_in_words(int /*agent*/) const { return ""; }
  virtual std::string action_in_words(int /*agent*/, int /*action*/) const { return ""; }

  /// Whether the game runs in another process. Only then are the five functions below called.
  virtual bool is_remote() const { return false; }
  /// May come before the first reset: this is copy `index` of `count`, all stepped at the same
  /// time, and it does best in one process with its neighbours.
  virtual void join_neighbours(int /*index*/, int /*count*/) {}
  /// These announce the next `reset` or `step`, with the same argument, and return at once. Many
  /// copies can so be at work while one thread waits.
  virtual void begin_reset(const RandomStream& /*random*/) {}
  virtual void begin_step(Actions /*actions*/) {}
  /// Whether an agent takes no part in the coming step, though it may in a later one. This one is
  /// also called if the spec `has_absent_agents` or `takes_turns`.
  virtual bool is_absent(int /*agent*/) const { return false; }
  /// Whether the last restore failed to reach the saved state, so that a reset must follow.
  virtual bool lost_episode() const { return false; }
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
  /// The options whose values, in this config, choose code to run. A family that has any lists
  /// `trust_options`; others leave this out.
  std::function<std::vector<const OptionBase*>(const Config&)> code_options;
  /// A JSON object of bare names that replaces some declared defaults.
  std::string defaults = "{}";
  /// If any are named, those defaults hold under these algorithms only.
  std::vector<std::string> defaults_hold_under{};
  /// A text option in which a run's config keeps the spec's `description`.
  const OptionBase* keeps_description_in = nullptr;
};

enum class StateType { kEnvironmentProvided, kFeaturePruned };

/// `env_args.state_type`. A family that has a view of the state for each agent reads it too.
StateType state_type(const Config& config);

extern const Option<bool> kPadAgents;
extern OptionGroup trust_options;
extern const Option<bool> kTrustCode;

/// Configures the family, and pads its agents if the config says so.
EnvironmentFactory make_factory(const EnvironmentFamily& family, const Config& config);

/// The groups of a family's config: its own, and those that every family has.
OptionGroups environment_options(const EnvironmentFamily& family);

}  // namespace harl
