// The family `gym`: Gymnasium's single-agent tasks. As there, a step that ends the game at the time
// limit is both terminated and truncated.
#include "envs/gym/task.hpp"

#include "harl/core/config/versions.hpp"
#include "harl/core/util/text.hpp"

namespace harl::gym {
namespace {

OptionGroup options("env_args");
const Option<std::string> kScenario(
    options, "scenario", "CartPole-v1",
    "The task and its version. Under HARL's four algorithms the default is HARL's, Ant-v2.",
    one_of(Registry<TaskEntry>::names));
const Version1Default kEarlierScenario(kScenario, {R"("CartPole-v1")"});

EnvironmentFactory configure(const Config& config) {
  const TaskEntry& task = Registry<TaskEntry>::find(config[kScenario]);
  return task.configure_from ? task.configure_from(config) : task.configure();
}

std::vector<std::string> tasks() {
  std::vector<std::string> all = Registry<TaskEntry>::names();
  for (std::string& name : all) name = text(R"({{"scenario": "{}"}})", name);
  return all;
}

const Registration<EnvironmentFamily> registration({
    .name = "gym",
    .help = "Single-agent tasks, as in Gymnasium.",
    .options = {&options, &task_options},
    .configure = configure,
    .tasks = tasks,
    .defaults = R"({"scenario": "Ant-v2"})",
    .defaults_hold_under = {"happo", "hatrpo", "haa2c", "mappo"},
});

}  // namespace

SingleAgentTask::SingleAgentTask(std::string name, Space observation, Space action, int time_limit,
                                 bool takes_unclipped_actions)
    : spec_{.name = std::move(name),
            .agents = {{"agent_0", std::move(observation), std::move(action)}},
            .takes_unclipped_actions = takes_unclipped_actions},
      time_limit_(time_limit) {}

void SingleAgentTask::reset(RandomStream& random) {
  steps_ = 0;
  start(random);
}

void SingleAgentTask::step(Actions actions, const Outcome& outcome, RandomStream& /*random*/) {
  const Result result = advance(actions[0]);
  outcome.rewards[0] = static_cast<float>(result.reward);
  outcome.terminated[0] = result.terminated;
  outcome.truncated[0] = ++steps_ >= time_limit_;
}

void SingleAgentTask::serialize(const Archive& archive) {
  archive.bounded_field("steps", steps_, 0, time_limit_);
  serialize_state(archive);
}

}  // namespace harl::gym
