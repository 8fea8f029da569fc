#include "runners/setup/memory_check.hpp"

#include <algorithm>

#include "envs/vector_env.hpp"
#include "harl/agents/roster.hpp"
#include "harl/core/system/memory.hpp"
#include "runners/export/fields.hpp"
#include "runners/setup/pool_options.hpp"
#include "runners/setup/run_options.hpp"

namespace harl {
namespace {

double bytes_of(const Space& space) { return 4.0 * space.value_count() + space.pixel_count(); }

/// Without the layers of a custom network, whose size shows only once it is made.
Architecture layers_of(const Config& tracked, NetworkRole role, const Space& input) {
  const Config config = tracked.untracked();
  const BaseLayout unknown;
  return {config, {input}, {{"head", 1}}, has_custom_network(config, role) ? &unknown : nullptr};
}

/// Of the weights once.
double bytes_of(const Config& config, NetworkRole role, const Space& input) {
  return 4.0 * layers_of(config, role, input).parameter_count();
}

struct Need {
  double bytes = 0;
  /// As "lower hidden_sizes".
  std::string advice;
  /// Further bytes that are set aside, but seldom written.
  double reserved = 0;
};

/// One step of one environment, in all the buffers.
Need need_of_a_step(const Experiment& experiment) {
  // Rewards, three masks, a log-probability, an advantage and a factor; likewise for a critic.
  constexpr double kScalarBytes = 7 * 4;
  const TaskSpec& task = experiment.task();
  double inputs = bytes_of(task.state_space()) *
                  (task.state_per_agent || task.takes_turns ? task.agent_count() : 1);
  double others = 0;
  for (const TeamSetup& team : experiment.teams()) {
    double rnn_state = 0;
    for (const int index : team.agents) {
      const AgentSpec& agent = task.agents[index];
      const Config config = team.setup_of(index).config;
      rnn_state = 4.0 * layers_of(config, NetworkRole::kActor, agent.observation).rnn_state_width();
      inputs += bytes_of(agent.observation);
      others += 4.0 * agent.action.action_width() + rnn_state +
                (agent.has_action_mask ? agent.action.mask_width() : 0) + kScalarBytes;
    }
    others += rnn_state + kScalarBytes;
  }
  // Any step may be the last before a time limit, whose inputs are kept too.
  return {.bytes = inputs + others, .reserved = inputs};
}

Need need_of_steps(const Experiment& experiment, double steps, const std::string& keys) {
  const Need step = need_of_a_step(experiment);
  return {steps * step.bytes, "lower " + keys, steps * step.reserved};
}

/// The bytes of the networks' weights, once each.
struct Networks {
  double actors = 0;
  double critics = 0;
  /// Of those of both kinds that Adam trains.
  double optimized = 0;
  /// A file holds a shared actor once for each of its agents.
  double saved = 0;
  bool could_share = false;
};

void add_team(const Experiment& experiment, const TeamSetup& team, Networks& networks) {
  const TaskSpec& task = experiment.task();
  for (const AgentSetup& setup : team.exceptions) {
    if (!setup.frozen) continue;
    const double bytes =
        bytes_of(setup.config, NetworkRole::kActor, task.agents[setup.agent].observation);
    networks.actors += bytes;
    networks.saved += bytes;
  }
  const std::vector<std::vector<int>> groups = sharing_groups(team, experiment.teams(), task);
  networks.could_share |= groups.size() > 1;
  double critics = 0;
  for (const std::vector<int>& agents : groups) {
    const AgentSetup setup = team.setup_of(agents.front());
    const Space& seen = task.agents[agents.front()].observation;
    const double bytes = bytes_of(setup.config, NetworkRole::kActor, seen);
    networks.actors += bytes;
    networks.saved += bytes * std::ssize(agents);
    if (std::ranges::count(setup.algorithm->actor.options, gradient_step_options()) > 0) {
      networks.optimized += bytes;
    }
    if (team.algorithm->critic == CriticKind::kLocal) {
      critics += bytes_of(team.config, NetworkRole::kCritic, seen);
    }
  }
  if (team.algorithm->critic == CriticKind::kCentral && !groups.empty()) {
    critics += bytes_of(team.config, NetworkRole::kCritic, task.state_space());
  }
  networks.critics += critics;
  networks.optimized += critics;
  networks.saved += critics;
}

Networks networks_of(const Experiment& experiment) {
  Networks networks;
  for (const TeamSetup& team : experiment.teams()) add_team(experiment, team, networks);
  return networks;
}

std::vector<Need> evaluation_needs(const Experiment& experiment) {
  const Config config = experiment.config().untracked();
  const double episodes = config[run::kEvalEpisodes];
  return {need_of_steps(experiment, 2 * std::min<double>(config[run::kEvalEnvs], episodes),
                        "n_eval_rollout_threads"),
          {2 * episodes * (sizeof(Episode) + 8.0 * experiment.task().agent_count()),
           "lower eval_episodes"}};
}

std::vector<Need> training_needs(const Experiment& experiment, int envs) {
  const Config config = experiment.config().untracked();
  std::vector<Need> needs;
  if (config[run::kUseEval]) needs = evaluation_needs(experiment);
  needs.push_back(need_of_steps(experiment, (config[run::kRolloutSteps] + 1.0) * envs,
                                "episode_length or n_rollout_threads"));
  // The weights, their gradient and Adam's two moments; and while they are being saved, the moments
  // again, and the weights for the checkpoint and for `models`.
  const Networks networks = networks_of(experiment);
  needs.push_back(
      {2 * (networks.actors + networks.critics) + 4 * networks.optimized + 2 * networks.saved,
       networks.could_share ? "lower hidden_sizes, or set share_param" : "lower hidden_sizes"});
  // A snapshot's weights, their packed copies, and those in a checkpoint that is being written.
  if (config[run::kSelfPlay])
    needs.push_back({4 * networks.actors * config[run::kPoolSize], "lower pool_size"});
  return needs;
}

void require(const std::vector<Need>& needs) {
  double written = 0;
  double mapped = 0;
  for (const Need& need : needs) {
    written += need.bytes;
    mapped += need.bytes + need.reserved;
  }
  const FreeMemory left = free_memory();
  const bool is_mapping_short = mapped > left.address_space;
  if (!is_mapping_short && written <= left.resident) return;
  const auto size = [&](const Need& need) {
    return need.bytes + (is_mapping_short ? need.reserved : 0);
  };
  throw ConfigError(
      text("this config needs at least {:.2f} GB of memory, and at most {:.2f} GB is left{}; {}",
           (is_mapping_short ? mapped : written) / 1e9,
           (is_mapping_short ? left.address_space : left.resident) / 1e9,
           is_mapping_short ? " under `ulimit -v`" : "", std::ranges::max(needs, {}, size).advice));
}

double recorded_bytes(const Space& space) {
  const RowType row = row_type(space);
  double bytes = row.type == "U8" ? 1 : 4;
  if (row.type == "I64") bytes = 8;
  for (const int64_t extent : row.shape) bytes *= static_cast<double>(extent);
  return bytes;
}

double recorded_step_bytes(const TaskSpec& task) {
  double bytes =
      1;  // Whether an episode starts; and each agent's reward, and whether it is active.
  for (const AgentSpec& agent : task.agents) {
    bytes += 4 + 1 + (agent.has_action_mask ? agent.action.mask_width() : 0);
    for (const Space* space : {&agent.observation, &agent.action}) {
      for (const SpaceField& field : fields_of(*space, "")) bytes += recorded_bytes(field.space);
    }
  }
  return bytes;
}

double free_bytes() {
  const FreeMemory left = free_memory();
  return std::min(left.resident, left.address_space);
}

}  // namespace

void require_memory_to_train(const Experiment& experiment, int envs) {
  require(training_needs(experiment, envs));
}

void require_memory_for_seeds(const Experiment& experiment, int seeds) {
  std::vector<Need> needs = training_needs(experiment, experiment.config().untracked()[run::kEnvs]);
  require(needs);  // If one does not fit, fewer seeds are no help.
  for (Need& need : needs) {
    need = {seeds * need.bytes,
            text("that is for {} seeds, so give fewer, or {}", seeds, need.advice),
            seeds * need.reserved};
  }
  require(needs);
}

void require_memory_to_load(const Experiment& experiment) {
  // The weights, their gradient, two more copies, packed for the products or Adam's moments, and
  // those that are read from the files.
  require({{5 * networks_of(experiment).actors, "that is for the weights of its actors alone"}});
}

void require_memory_to_evaluate(const Experiment& experiment) {
  require(evaluation_needs(experiment));
}

// Its arrays grow by doubling, and are copied once when those of the environments are joined.
RecordingMemoryCheck::RecordingMemoryCheck(const TaskSpec& task, int episodes, int envs)
    : step_bytes_(2 * recorded_step_bytes(task)),
      free_bytes_(free_bytes()),
      episodes_(episodes),
      envs_(envs) {}

void RecordingMemoryCheck::add_step(bool ends_episode) {
  // So many that those which are under way hardly matter.
  const int64_t enough_to_tell = std::max<int64_t>(100, int64_t{10} * envs_);
  const double so_far = step_bytes_ * static_cast<double>(++steps_);
  const int64_t ended = ends_episode ? ++ended_ : ended_.load();
  if (ended < enough_to_tell && so_far <= free_bytes_) return;
  // Episodes that are under way count as whole, which errs towards letting it go on.
  const double begun = static_cast<double>(std::min<int64_t>(ended + envs_, episodes_));
  const double whole = so_far * episodes_ / begun;
  if (whole <= free_bytes_) return;
  throw ConfigError(
      text("recording {} episodes needs about {:.2f} GB of memory, and {:.2f} GB is left; lower "
           "--episodes, or leave out --record",
           episodes_, whole / 1e9, free_bytes_ / 1e9));
}

}  // namespace harl
