// The family `mamujoco`: agents share the motors of one body, and its reward.
//
// The v2 scenarios follow HARL. Every agent sees the whole observation and its one-hot id, and the
// state is the whole observation; each vector is standardised by its own mean and deviation.
// Actions are in [-1, 1] and go to the motors in the model's order, so a partition only says how
// many motors each agent has.
//
// The v5 scenarios follow Gymnasium-Robotics. An agent drives the joints that its partition names,
// in the motors' own range, and sees their surroundings. The state is the whole observation.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "envs/gym/task.hpp"
#include "envs/mujoco/drawing.hpp"
#include "envs/mujoco/robot.hpp"
#include "envs/mujoco/task_options.hpp"
#include "envs/mujoco/view.hpp"
#include "harl/core/util/text.hpp"

namespace harl::mujoco {
namespace {

/// Gymnasium-Robotics calls the v5 scenarios by the bare names of their bodies.
std::vector<std::string> scenario_names() {
  std::vector<std::string> names;
  for (const Scenario& scenario : all_scenarios()) names.push_back(scenario.name());
  for (const Body& body : Registry<Body>::entries()) names.push_back(body.name);
  return names;
}

OptionGroup options("env_args");
const Option<std::string> kScenario(
    options, "scenario", "Walker2d-v2",
    "The body and its rules: -v2 as in HARL, -v5 or no version as in Gymnasium-Robotics.",
    one_of(scenario_names));
const Option<std::string> kPartition(
    options, "agent_conf", "6x1",
    "How agents share the joints, such as 2x3 for two agents with three each.");
const Option<std::optional<int>> kDepth(
    options, "agent_obsk", 0,
    "In v5, how many joints beyond its own an agent sees. With null it sees the whole body.",
    at_least(0));
const Option<int> kEpisodeLimit(options, "episode_limit", 1000, "The most steps in an episode.",
                                at_least(1));

/// All that the copies of an environment have in common.
struct Rules {
  Scenario scenario;
  Model model;
  int episode_limit;
  View whole;
  /// Each agent's motors, in the order of its actions.
  std::vector<std::vector<int>> motors;
  /// Each agent's view, in v5.
  std::vector<View> views;
  TaskSpec spec;

  bool follows_harl() const { return scenario.version == Version::kV2; }
};

/// Gives a vector with these sums a mean of 0 and a variance of 1.
class Standardiser {
 public:
  Standardiser(double sum, double sum_of_squares, int count)
      : mean_(sum / count), scale_(1 / std::sqrt(sum_of_squares / count - mean_ * mean_)) {}

  float operator()(double value) const { return static_cast<float>((value - mean_) * scale_); }

 private:
  double mean_;
  double scale_;
};

/// HARL's state and observations. Ids differ only in where their 1 is, so all agents' vectors have
/// one mean and variance, and are standardised once.
class StandardisedObservations {
 public:
  StandardisedObservations(int size, int agents)
      : raw_(size), state_(size), without_id_(size + agents) {}

  void update(const View& view, const Simulation& simulation) {
    view.read(simulation, std::span(raw_));
    double sum = 0;
    double squares = 0;
    for (const double value : raw_) {
      sum += value;
      squares += value * value;
    }
    std::ranges::transform(raw_, state_.begin(), Standardiser(sum, squares, std::ssize(state_)));
    const Standardiser with_id(sum + 1, squares + 1, std::ssize(without_id_));
    const auto id = std::ranges::transform(raw_, without_id_.begin(), with_id).out;
    std::fill(id, without_id_.end(), with_id(0));
    one_ = with_id(1);
  }

  void write_observation(int agent, std::span<float> out) const {
    std::ranges::copy(without_id_, out.begin());
    out[raw_.size() + agent] = one_;
  }
  void write_state(std::span<float> out) const { std::ranges::copy(state_, out.begin()); }

 private:
  std::vector<double> raw_;
  std::vector<float> state_;
  /// An observation whose id is all zeros, and what the id's 1 becomes.
  std::vector<float> without_id_;
  float one_ = 0;
};

class SharedRobot : public Environment {
 public:
  explicit SharedRobot(std::shared_ptr<const Rules> rules)
      : rules_(std::move(rules)), robot_(rules_->scenario, rules_->model) {
    if (rules_->follows_harl()) standardised_.emplace(rules_->whole.size(), rules_->motors.size());
  }

  const TaskSpec& spec() const override { return rules_->spec; }

  void reset(RandomStream& random) override {
    steps_ = 0;
    robot_.reset(random);
    update_observations();
  }

  void step(Actions actions, const Outcome& outcome, RandomStream& /*random*/) override {
    const std::span<double> controls = robot_.simulation().controls();
    for (size_t agent = 0; agent < actions.size(); ++agent) {
      for (size_t i = 0; i < actions[agent].size(); ++i) {
        const int motor = rules_->motors[agent][i];
        controls[motor] = control(motor, actions[agent][i]);
      }
    }
    const auto [reward, fell] = robot_.step();
    update_observations();
    std::ranges::fill(outcome.rewards, static_cast<float>(reward));
    std::ranges::fill(outcome.terminated, fell);
    std::ranges::fill(outcome.truncated, ++steps_ >= rules_->episode_limit);
  }

  void observe(int agent, const ObservationSlot& slot) const override {
    if (standardised_) return standardised_->write_observation(agent, slot.values);
    rules_->views[agent].read(robot_.simulation(), slot.values);
  }

  void observe_state(int /*agent*/, const ObservationSlot& slot) const override {
    if (standardised_) return standardised_->write_state(slot.values);
    rules_->whole.read(robot_.simulation(), slot.values);
  }

  void serialize(const Archive& archive) override {
    archive.bounded_field("steps", steps_, 0, rules_->episode_limit);
    robot_.simulation().serialize(archive);
    if (archive.restoring()) update_observations();
  }

  void draw(Frame& frame) override { draw_robot(robot_, rules_->motors, frame); }

 private:
  double control(int motor, double action) const {
    if (!rules_->follows_harl()) return action;
    const double* range = &rules_->model->actuator_ctrlrange[2 * motor];
    return std::midpoint(range[0], range[1]) + action * (range[1] - range[0]) / 2;
  }

  void update_observations() {
    if (standardised_) standardised_->update(rules_->whole, robot_.simulation());
  }

  std::shared_ptr<const Rules> rules_;
  Robot robot_;
  std::optional<StandardisedObservations> standardised_;
  int steps_ = 0;
};

Scenario find_scenario(const std::string& name) {
  for (const Scenario& scenario : all_scenarios()) {
    if (scenario.name() == name) return scenario;
  }
  return {&Registry<Body>::find(name), Version::kV5};
}

/// "9|8" is "9_8" in a task's name, where a folder or a shell would not take the bar.
std::string without_bar(std::string name) {
  std::ranges::replace(name, '|', '_');
  return name;
}

Partition find_partition(const Body& body, const std::string& name) {
  std::vector<std::string> names;
  for (const Partition& partition : body.partitions) {
    if (without_bar(partition.name) == name) return partition;
    names.push_back(partition.name);
  }
  return body.partitions[require_name(name, names, body.name + " agent_conf")];
}

void add_agent(Rules& rules, int observation_size, Space action) {
  rules.spec.agents.push_back({text("agent_{}", rules.spec.agent_count()),
                               Space::unbounded(observation_size), std::move(action)});
}

void share_as_harl(Rules& rules, const Partition& partition) {
  int next_motor = 0;
  for (const Joints& joints : partition.agents) {
    std::vector<int>& motors = rules.motors.emplace_back(joints.size());
    for (int& motor : motors) motor = next_motor++;
    add_agent(rules, rules.whole.size() + std::ssize(partition.agents),
              Space::box(std::ssize(joints), -1, 1));
  }
}

void share_by_joints(Rules& rules, const Partition& partition, std::optional<int> depth) {
  const Body& body = *rules.scenario.body;
  rules.spec.name += depth ? text("-obsk{}", *depth) : "-full";
  for (const Joints& joints : partition.agents) {
    std::vector<int>& motors = rules.motors.emplace_back();
    for (const int joint : joints) motors.push_back(body.joints[joint].motor);
    rules.views.push_back(depth ? partial_view(body, joints, *depth) : rules.whole);
    add_agent(rules, rules.views.back().size(), motor_space(*rules.model, motors));
  }
}

EnvironmentFactory configure(const Config& config) {
  const Scenario scenario = find_scenario(config[kScenario]);
  const Partition partition = find_partition(*scenario.body, config[kPartition]);
  Rules rules{scenario, load_model(scenario, capsule_inertia(config, scenario.version)),
              config[kEpisodeLimit], whole_view(scenario)};
  rules.spec = {.name = text("{}-{}", scenario.name(), without_bar(partition.name)),
                .state = Space::unbounded(rules.whole.size()),
                .rewards_are_shared = true,
                .takes_unclipped_actions = charges_raw_actions(config, scenario.version)};
  rules.spec.settled_options = settled_options(config, scenario.version);
  if (rules.follows_harl()) {
    share_as_harl(rules, partition);
  } else {
    share_by_joints(rules, partition, config[kDepth]);
  }
  return [shared = std::make_shared<const Rules>(std::move(rules))] {
    return std::make_unique<SharedRobot>(shared);
  };
}

std::vector<std::string> tasks() {
  std::vector<std::string> all;
  for (const Scenario& scenario : all_scenarios()) {
    // Gymnasium-Robotics' default depth.
    const char* depth = scenario.version == Version::kV5 ? R"(, "agent_obsk": 1)" : "";
    for (const Partition& partition : scenario.body->partitions) {
      all.push_back(text(R"({{"scenario": "{}", "agent_conf": "{}"{}}})", scenario.name(),
                         partition.name, depth));
    }
  }
  return all;
}

const Registration<EnvironmentFamily> registration({
    .name = "mamujoco",
    .help = "Multi-agent MuJoCo: agents share the joints of one body.",
    .options = {&options, &gym::task_options},
    .configure = configure,
    .tasks = tasks,
});

}  // namespace
}  // namespace harl::mujoco
