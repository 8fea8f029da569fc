#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "envs/environment.hpp"

namespace harl::gym {

/// The options of some tasks only, which `mamujoco` has too.
inline OptionGroup task_options("env_args");

/// A task of the family `gym`. A file registers one with `const Registration<TaskEntry>`.
struct TaskEntry {
  static constexpr std::string_view kKind = "scenario";

  std::string name;
  std::function<EnvironmentFactory()> configure;
  /// Takes the place of `configure` in a task that reads `task_options`.
  std::function<EnvironmentFactory(const Config&)> configure_from{};
};

/// A game of one agent, "agent_0", under a time limit.
class SingleAgentTask : public Environment {
 public:
  const TaskSpec& spec() const final { return spec_; }
  void reset(RandomStream& random) final;
  void step(Actions actions, const Outcome& outcome, RandomStream& random) final;
  void serialize(const Archive& archive) final;

 protected:
  struct Result {
    double reward = 0;
    bool terminated = false;
  };

  SingleAgentTask(std::string name, Space observation, Space action, int time_limit,
                  bool takes_unclipped_actions = false);

  void set_settled_options(std::map<std::string, std::string> values) {
    spec_.settled_options = std::move(values);
  }

 private:
  virtual void start(RandomStream& random) = 0;
  virtual Result advance(std::span<const float> action) = 0;
  virtual void serialize_state(const Archive& archive) = 0;

  TaskSpec spec_;
  int time_limit_;
  int steps_ = 0;
};

/// The entry of a task that has a `kName` and needs nothing loaded.
template <class Task>
TaskEntry entry_of() {
  return {Task::kName, [] { return [] { return std::make_unique<Task>(); }; }};
}

}  // namespace harl::gym
