#include "tools/check_update/recorded_update.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <nlohmann/json.hpp>

#include "harl/algorithms/team.hpp"
#include "harl/buffers/rollout_arrays.hpp"
#include "harl/device/host_transfer.hpp"
#include "harl/device/torch_scope.hpp"
#include "runners/collect/stepper.hpp"
#include "runners/setup/experiment.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/setup/weights.hpp"

namespace harl {
namespace {

using Numbers = std::vector<double>;

void flatten(const Json& nested, Numbers& numbers) {
  if (!nested.is_array()) return numbers.push_back(nested.get<double>());
  for (const Json& element : nested) flatten(element, numbers);
}

/// With `agent` of 0 or more, only that agent's part of a [t][env][agent]... array.
Numbers numbers_of(const Json& nested, int agent = -1) {
  Numbers numbers;
  if (agent < 0) flatten(nested, numbers);
  for (size_t t = 0; agent >= 0 && t < nested.size(); ++t) {
    for (const Json& env : nested.at(t)) flatten(env.at(agent), numbers);
  }
  return numbers;
}

template <class T>
void fill(std::span<T> array, const Json& source, const std::string& key, int agent = -1) {
  if (array.empty()) return;
  const Numbers numbers = numbers_of(source.at(key), agent);
  if (numbers.size() != array.size()) {
    throw ConfigError(text("{} has {} numbers, not {}", key, numbers.size(), array.size()));
  }
  std::ranges::copy(numbers, array.begin());
}

std::span<float> floats_of(StoredArray& array) {
  return {reinterpret_cast<float*>(array.bytes.data()), array.bytes.size() / sizeof(float)};
}

Space action_space(const Json& space) {
  const std::vector<std::string> types = {"Discrete", "Box", "MultiDiscrete"};
  switch (require_name(space.at("type").get<std::string>(), types, "action space")) {
    case 0:
      return Space::discrete(space.at("n"));
    case 1:
      return Space::unbounded(space.at("size"));
    default:
      return Space::multi_discrete(space.at("nvec"));
  }
}

TaskSpec task_of(const Json& recording) {
  const bool per_agent = recording.at("state_type") == "FP";
  TaskSpec task{.state = Space::unbounded(recording.at("state_size")),
                .state_per_agent = per_agent,
                .rewards_are_shared = !per_agent};
  const Json& recorded = recording.at("iterations").at(0).at("rollout").at("agents");
  for (int agent = 0; agent < recording.at("n_agents").get<int>(); ++agent) {
    task.agents.push_back({text("agent_{}", agent), Space::unbounded(recording.at("obs_size")),
                           action_space(recording.at("action_space")),
                           !recorded.at(agent).value("available_actions", Json()).is_null()});
  }
  return task;
}

Config config_of(const Json& recording, const Algorithm& algorithm, const std::string& path) {
  const std::string backend = split(path, ' ').back();
  // A recording has no final states to bootstrap from.
  Settings settings = {Setting::typed("time_limit_mode", "drop_step"),
                       Setting::typed("reward_mode", "agent"), Setting::typed("backend", backend),
                       Setting::typed("device", backend == path ? "cpu" : "cuda")};
  std::ranges::copy(settings_from_json({{"algo_args", recording.at("algo_args")}}, "the recording"),
                    std::back_inserter(settings));
  return {run_option_groups(&algorithm, nullptr), settings, algorithm.defaults};
}

std::vector<TeamSetup> one_team(int agents, const Algorithm& algorithm, const Config& config) {
  TeamSetup team{"team", {}, &algorithm, config};
  for (int agent = 0; agent < agents; ++agent) team.agents.push_back(agent);
  return {team};
}

Rollout rollout_of(const Roster& roster, const Config& config) {
  Rollout rollout = roster.make_rollout(config[run::kRolloutSteps], config[run::kEnvs]);
  rollout.place(ComputeDevice::of(roster.compute()));
  return rollout;
}

class Replay {
 public:
  Replay(const Json& recording, const std::string& path)
      : recording_(recording),
        algorithm_(Registry<Algorithm>::find(recording.at("algo").get<std::string>())),
        config_(config_of(recording, algorithm_, path)),
        compute_(config_),
        roster_(task_of(recording), one_team(recording.at("n_agents"), algorithm_, config_),
                compute_, 0),
        rollout_(rollout_of(roster_, config_)),
        teams_(make_teams({roster_, rollout_, roster_.task().state_per_agent, 0})),
        estimator_(teams_[0].estimators()[0]),
        trust_region_(algorithm_.actor.options == trust_region_actor().options) {}

  std::vector<Discrepancy> run() {
    load_weights(recording_.at("initial_weights"));
    Progress progress{
        1, std::max<int64_t>(
               config_[run::kTotalSteps] / config_[run::kRolloutSteps] / config_[run::kEnvs], 1)};
    for (const Json& iteration : recording_.at("iterations")) {
      prefix_ = text("iteration {}, ", progress.iteration);
      load_actor_rollouts(iteration.at("rollout").at("agents"));
      load_critic_rollout(iteration.at("rollout").at("critic"));
      const Json& expected = iteration.at("expected");
      compute([&] {
        RandomStream unused;
        teams_[0].update_actors(progress, unused);
        teams_[0].train_critics(progress, unused);
        compute_.readings.finish();
      });
      for (const CriticBuffer& buffer : estimator_.buffers()) {
        compare("returns", 1e-4, "returns", buffer.returns.all(),
                numbers_of(expected.at("returns"), part_of(buffer)));
      }
      compare_metrics(metrics_of(teams_), expected);
      compare_weights(expected.at("weights"));
      // The solve amplifies rounding, so each iteration starts from the recorded weights.
      if (trust_region_) load_weights(expected.at("weights"));
      ++progress.iteration;
    }
    return found_;
  }

 private:
  /// The buffers go to their device before the work, and come back after it.
  void compute(FunctionRef<void()> work) {
    HostTransfer all;
    all.add_all(all_arrays(rollout_));
    for (const CriticBuffer& buffer : estimator_.buffers()) {
      all.add_all({buffer.rnn_states, buffer.value_preds, buffer.returns});
    }
    const TorchScope scope(compute_);
    all.upload();
    work();
    all.download();
  }

  int part_of(const CriticBuffer& buffer) const {
    return roster_.task().state_per_agent ? buffer.agent_id : -1;
  }

  /// Errors are relative to the larger of `floor` and the expected size, if a floor is given.
  void compare(const std::string& kind, double tolerance, const std::string& place,
               std::span<const float> actual, const Numbers& expected, double floor = 0) {
    if (actual.size() != expected.size()) {
      throw ConfigError(text("{} has {} numbers, not {}", place, expected.size(), actual.size()));
    }
    auto entry = std::ranges::find(found_, kind, &Discrepancy::kind);
    if (entry == found_.end()) entry = found_.insert(entry, {kind, tolerance});
    for (size_t i = 0; i < actual.size(); ++i) {
      double error = std::abs(actual[i] - expected[i]);
      if (floor > 0) error /= std::max(floor, std::abs(expected[i]));
      if (std::isnan(error)) error = std::numeric_limits<double>::infinity();
      if (error > entry->error) *entry = {kind, tolerance, error, prefix_ + place};
    }
  }

  /// The recorded state is zero where an episode begins; ours is masked when it is read.
  void compare_states(const std::string& place, StepArray<float>& states,
                      const StepArray<float>& masks, const Json& source, int part) {
    if (states.empty()) return;
    const std::span<float> values = states.all();
    for (size_t i = states.step(0).size(); i < values.size(); ++i) {
      values[i] *= masks.all()[i / states.width()];
    }
    compare("recurrent states", 2e-4, place, values, numbers_of(source.at("rnn_states"), part));
    fill(values, source, "rnn_states", part);
  }

  StoredArrays weights() {
    StoredArrays arrays;
    serialize_weights(Archive::saving_to(arrays), roster_, teams_);
    return arrays;
  }

  /// The part of a recording's weights that holds the array `name`, and its key there.
  static std::pair<const Json&, std::string> locate(const Json& recorded, const std::string& name) {
    const std::string key = name.substr(name.find('.') + 1);
    if (name.starts_with("critic")) return {recorded.at("critic"), key};
    if (name.starts_with("value")) return {recorded.at("value_normalizer"), key};
    const Json& actors = recorded.at("actors");
    const int agent = std::stoi(name.substr(std::string_view("actor_agent").size()));
    return {actors.at(actors.size() == 1 ? 0 : agent), key};
  }

  void load_weights(const Json& recorded) {
    StoredArrays arrays = weights();
    for (auto& [name, array] : arrays) {
      const auto [source, key] = locate(recorded, name);
      fill(floats_of(array), source, key);
    }
    serialize_weights(Archive::restoring_from(arrays), roster_, teams_);
  }

  void compare_weights(const Json& recorded) {
    for (auto& [name, array] : weights()) {
      const auto [source, key] = locate(recorded, name);
      const Numbers expected = numbers_of(source.at(key));
      if (name.starts_with("value")) {
        compare("normaliser", 1e-5, name, floats_of(array), expected, 1e-30);
      } else if (name.starts_with("critic")) {
        compare("critic weights", 2e-5, name, floats_of(array), expected);
      } else {
        compare("actor weights", trust_region_ ? 3e-3 : 2e-5, name, floats_of(array), expected);
      }
    }
  }

  void load_actor_rollouts(const Json& recorded) {
    for (ActorBuffer& agent : rollout_.agents) {
      const Json& source = recorded.at(agent.agent_id);
      fill(agent.obs.values.all(), source, "obs");
      fill(agent.rnn_states.all(), source, "rnn_states");
      fill(agent.masks.all(), source, "masks");
      fill(agent.active_masks.all(), source, "active_masks");
      fill(agent.available_actions.all(), source, "available_actions");
    }
    compute([&] { Stepper::act_on_stored_steps(roster_, rollout_); });
    for (const ActorGroup& group : roster_.groups(0)) {
      for (const int index : group.agents) {
        ActorBuffer& agent = rollout_.agents[index];
        const Json& source = recorded.at(index);
        compare_states(agent.name, agent.rnn_states, agent.masks, source, -1);
        fill(agent.actions.all(), source, "actions");
        require_valid_actions(agent);
        StepArray<float> replayed;
        compute([&] { replayed = group.actor->replay_log_probs(agent); });
        compare("log-probabilities", 2e-4, agent.name, replayed.all(),
                numbers_of(source.at("action_log_probs")));
        fill(agent.action_log_probs.all(), source, "action_log_probs");
      }
    }
  }

  void require_valid_actions(const ActorBuffer& agent) const {
    const std::vector<int>& counts = roster_.task().agents[agent.agent_id].action.counts();
    for (size_t i = 0; !counts.empty() && i < agent.actions.size(); ++i) {
      const float action = agent.actions.all()[i];
      if (action >= 0 && action < counts[i % counts.size()]) continue;
      throw ConfigError(text("{} has no action {}", agent.name, action));
    }
  }

  void load_critic_rollout(const Json& source) {
    Trajectories& steps = rollout_.trajectories;
    for (CriticBuffer& buffer : estimator_.buffers()) {
      const int part = part_of(buffer);
      fill(steps.states[std::max(part, 0)].values.all(), source, "share_obs", part);
      fill(steps.agents[buffer.agent_id].rewards.all(), source, "rewards", part);
      fill(steps.agents[buffer.agent_id].bad_masks.all(), source, "bad_masks", part);
      fill(buffer.rnn_states.all(), source, "rnn_states", part);
    }
    compute([&] { teams_[0].compute_values(); });
    for (CriticBuffer& buffer : estimator_.buffers()) {
      const int part = part_of(buffer);
      compare("values", 2e-4, "value_preds", buffer.value_preds.all(),
              numbers_of(source.at("value_preds"), part));
      fill(buffer.value_preds.all(), source, "value_preds", part);
      compare("masks", 0, "the critic", buffer.masks.all(), numbers_of(source.at("masks"), part));
      compare_states("the critic", buffer.rnn_states, buffer.masks, source, part);
    }
  }

  void compare_metrics(const Metrics& metrics, const Json& expected) {
    const auto compare_all = [&](const std::string& prefix, const Json& recorded) {
      for (const auto& [name, value] : recorded.items()) {
        // An actor with no step to learn from logs nothing, where HARL logs zeros.
        const float actual = find_metric(metrics, prefix + name).value_or(0);
        compare("logged metrics", trust_region_ ? 5e-3 : 1e-3, prefix + name, {&actual, 1},
                numbers_of(value), 1);
      }
    };
    const Json& actors = expected.at("actor_info");
    for (size_t agent = 0; agent < actors.size(); ++agent) {
      compare_all(text("actor/agent_{}/", agent), actors.at(agent));
    }
    compare_all("critic/", expected.at("critic_info"));
  }

  const Json& recording_;
  const Algorithm& algorithm_;
  Config config_;
  Compute compute_;
  Roster roster_;
  Rollout rollout_;
  std::vector<Team> teams_;
  AdvantageEstimator& estimator_;
  bool trust_region_;
  std::string prefix_;
  std::vector<Discrepancy> found_;
};

}  // namespace

std::vector<Discrepancy> replay_recorded_update(const Json& recording, const std::string& path) {
  try {
    return Replay(recording, path).run();
  } catch (const Json::exception& error) {
    throw ConfigError(text("it is not a recorded update: {}", error.what()));
  }
}

}  // namespace harl
