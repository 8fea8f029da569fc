#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "envs/environment.hpp"

namespace harl {

class SavedPolicy;

struct PolicyRequest {
  std::filesystem::path run_dir;
  /// The weights of the best evaluation, in place of the latest.
  bool best = false;
  /// As for `evaluate`. `seed` decides the sampled actions.
  Json options{};
};

/// What one agent sees, laid out as `Space` describes, before any preprocessing.
struct AgentObservation {
  std::vector<float> values{};
  std::vector<uint8_t> pixels{};
  /// If it is left empty, every action is available.
  std::vector<uint8_t> available_actions{};
};

/// The agents of a run folder, ours or HARL's, for a loop of your own. Use it from one thread at a
/// time. Bad input is a ConfigError.
class Policy {
 public:
  /// What the agents carry from step to step. Start each episode with a new one.
  struct Memory {
    struct OfAgent {
      std::vector<float> state;
      std::vector<float> previous_action;
      std::vector<float> noise{};
    };
    std::map<std::string, OfAgent> agents;
  };

  explicit Policy(const PolicyRequest& request);
  Policy(Policy&& other) noexcept;
  Policy& operator=(Policy&& other) noexcept;
  ~Policy();

  /// The agents' names and spaces.
  const TaskSpec& task() const;
  /// A new copy of the environment that the run was trained in.
  std::unique_ptr<Environment> make_environment() const;

  /// An action for each agent that has an observation, by name: the most likely one, unless it is
  /// `sampled`. A Box's is within its bounds.
  std::map<std::string, std::vector<float>> act(
      const std::map<std::string, AgentObservation>& observations, Memory& memory,
      bool sampled = false);

  /// For the framework.
  const SavedPolicy& saved() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace harl
