#include "runners/setup/memory_check.hpp"

#include <algorithm>
#include <fstream>
#include <numeric>

#include <sys/resource.h>
#include <unistd.h>

#include "envs/vector_env.hpp"
#include "runners/setup/run_options.hpp"

namespace harl {
namespace {

/// The machine's memory, or less if a cgroup or `ulimit -v` says so.
double usable_bytes() {
  double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  for (const char* file :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    double limit = 0;
    if (std::ifstream(file) >> limit) bytes = std::min(bytes, limit);
  }
  rlimit address_space{};
  if (getrlimit(RLIMIT_AS, &address_space) != 0) return bytes;
  return std::min(bytes, static_cast<double>(address_space.rlim_cur));
}

double bytes_of(const Space& space) { return 4.0 * space.value_count() + space.pixel_count(); }

struct Sizes {
  /// One step of one environment, in all the buffers.
  double step = 0;
  /// The largest network alone, since agents may share theirs.
  double network = 0;
};

Sizes sizes_of(const Experiment& experiment) {
  // Rewards, three masks, a log-probability, an advantage and a factor; likewise for a critic.
  constexpr double kScalarBytes = 7 * 4;
  // The weights, their gradient, and two more copies: packed for the products, or Adam's moments.
  constexpr double kParameterBytes = 4 * 4;
  const TaskSpec& task = experiment.task();
  Sizes sizes{.step =
                  bytes_of(task.state_space()) * (task.state_per_agent ? task.agent_count() : 1)};
  for (const TeamSetup& team : experiment.teams()) {
    double rnn_state = 0;
    for (const int index : team.agents) {
      const AgentSpec& agent = task.agents[index];
      const Config config = team.setup_of(index).config;
      const BaseLayout unknown;  // A custom network's size shows only once it is made.
      const Architecture layers(
          config, {agent.observation}, {{"head", 1}},
          has_custom_network(config, NetworkRole::kActor) ? &unknown : nullptr);
      rnn_state = 4.0 * layers.rnn_state_width();
      sizes.network = std::max(sizes.network, kParameterBytes * layers.parameter_count());
      sizes.step += bytes_of(agent.observation) + 4.0 * agent.action.action_width() + rnn_state +
                    (agent.has_action_mask ? agent.action.mask_width() : 0) + kScalarBytes;
    }
    sizes.step += rnn_state + kScalarBytes;
  }
  return sizes;
}

struct Need {
  double bytes;
  const char* keys;
};

std::vector<Need> evaluation_needs(const Experiment& experiment, const Sizes& sizes) {
  const Config& config = experiment.config();
  const double episodes = config[run::kEvalEpisodes];
  return {
      {2 * sizes.step * std::min<double>(config[run::kEvalEnvs], episodes),
       "n_eval_rollout_threads"},
      {2 * episodes * (sizeof(Episode) + 8.0 * experiment.task().agent_count()), "eval_episodes"}};
}

void require(std::vector<Need> needs, const Sizes& sizes) {
  needs.push_back({sizes.network, "hidden_sizes"});
  const double total = std::transform_reduce(needs.begin(), needs.end(), 0.0, std::plus{},
                                             std::mem_fn(&Need::bytes));
  if (total <= usable_bytes()) return;
  throw ConfigError(
      text("this config needs at least {:.1f} GB of memory, and there is {:.1f} GB; "
           "lower {}",
           total / 1e9, usable_bytes() / 1e9, std::ranges::max(needs, {}, &Need::bytes).keys));
}

}  // namespace

void require_memory_to_train(const Experiment& experiment, int envs) {
  const Config& config = experiment.config();
  const Sizes sizes = sizes_of(experiment);
  std::vector<Need> needs;
  if (config[run::kUseEval]) needs = evaluation_needs(experiment, sizes);
  needs.push_back({sizes.step * (config[run::kRolloutSteps] + 1.0) * envs,
                   "episode_length or n_rollout_threads"});
  require(needs, sizes);
}

void require_memory_to_evaluate(const Experiment& experiment) {
  const Sizes sizes = sizes_of(experiment);
  require(evaluation_needs(experiment, sizes), sizes);
}

}  // namespace harl
