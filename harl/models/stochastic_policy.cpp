#include "harl/models/stochastic_policy.hpp"

#include <algorithm>
#include <array>

#include "harl/core/util/errors.hpp"
#include "harl/models/layers/layer_graph.hpp"

namespace harl {
namespace {

OptionGroup options("algo_args.model", Applies::kToEveryTeam);
const Option<bool> kAgentId(
    options, "use_agent_id", false,
    "Add a one-hot agent id to the observation, so that agents that share weights can differ.");
const Option<bool> kPreviousAction(options, "use_previous_action", false,
                                   "Add the agent's previous action to a policy's input.");

const Option<bool> kNoisy(options, "use_noisy_layers", false,
                          "Explore by learnt noise on the weights of an actor's hidden and output "
                          "layers, which is drawn anew as sde_sample_freq says.");
const Option<double> kNoisyStart(
    options, "noisy_std_init", 0.5,
    "With use_noisy_layers, the noise's first scale, over the root of a layer's inputs.",
    at_least(0));
const Option<int> kNoiseSteps(
    options, "sde_sample_freq", -1,
    "The steps after which an environment draws new noise, for use_sde and use_noisy_layers. It "
    "also does when an episode begins; with -1, only then.",
    at_least(-1));

const uint8_t* mask_of(const ActorBuffer& agent, int t, int env) {
  return agent.available_actions.empty() ? nullptr : agent.available_actions.row(t, env).data();
}

}  // namespace

StochasticPolicy::StochasticPolicy(const Config& config, const AgentSpec& agent, int agent_count,
                                   Compute& compute, RandomStream random)
    : head_(ActionHead::make(agent.action, config)) {
  InputSpec input{agent.observation, config[kAgentId] ? agent_count : 0};
  if (config[kPreviousAction]) {
    input.previous_action = agent.action;
    input.previous_action_scales = action_scales(agent.action, config);
  }
  if (config[kNoisy]) input.noisy_deviation = config[kNoisyStart];
  network_ = Network::make(
      {config, NetworkRole::kActor, "the actor of " + agent.name, input, {}, agent.action},
      head_->output_blocks(), compute, random);
  if (network_->architecture().noise_width > 0) noise_steps_ = config[kNoiseSteps];
  if (noise_steps_ == 0) throw ConfigError("sde_sample_freq is 0; it must be at least 1, or -1");
}

bool StochasticPolicy::acts_in_turn() const {
  return network_->architecture().is_of_team() && network_->architecture().graph->acts_in_turn();
}

bool StochasticPolicy::acts_on_any_device() const {
  const Architecture& architecture = network_->architecture();
  return head_->has_kernel() && architecture.noise_width == 0 && !architecture.is_of_team();
}

ActorWidths StochasticPolicy::widths() const {
  const Architecture& architecture = network_->architecture();
  const std::optional<Space>& previous = architecture.input.previous_action;
  return {.rnn_state = architecture.rnn_state_width(),
          .log_probs = head_->log_prob_width(),
          .previous_action = previous ? previous->action_width() : 0,
          .noise = architecture.noise_width > 0 ? architecture.noise_width + 1 : 0};
}

void StochasticPolicy::act(ActorBuffer& agent, int t, Range envs,
                           std::span<RandomStream> random) const {
  if (network_->architecture().is_of_team())
    return act_in_turn(std::array{&agent}, t, envs, random);
  if (!agent.noise.empty()) renew_noise(agent, t, envs, random);
  Scratch scratch;
  choose(agent, t, envs, network_->step(agent.track(), t, envs, scratch), random);
}

void StochasticPolicy::act_in_turn(std::span<ActorBuffer* const> team, int t, Range envs,
                                   std::span<RandomStream> random) const {
  network_->step_in_turn(tracks_of(team), t, envs, [&](int member, ConstMatrix outputs) {
    choose(*team[member], t, envs, outputs, random);
  });
}

void StochasticPolicy::renew_noise(ActorBuffer& agent, int t, Range envs,
                                   std::span<RandomStream> random) const {
  for (int env = envs.begin; env < envs.end; ++env) {
    const std::span<float> row = agent.noise.row(t, env);
    float& served = row.back();
    const bool lasts = served > 0 && agent.masks(t, env) != 0 &&
                       (noise_steps_ < 0 || served < static_cast<float>(noise_steps_));
    if (random.empty()) {
      std::ranges::fill(row, 0);
    } else if (lasts) {
      ++served;
    } else {
      std::ranges::generate(row.first(row.size() - 1), [&] { return random[env].normal(); });
      served = 1;
    }
    std::ranges::copy(row, agent.noise.row(t + 1, env).begin());
  }
}

void StochasticPolicy::choose(ActorBuffer& agent, int t, Range envs, ConstMatrix outputs,
                              std::span<RandomStream> random) const {
  note_actions(agent, t, envs, outputs, [&](int env, const float* distribution, float* action) {
    if (random.empty()) {
      head_->mode(distribution, action);
    } else {
      head_->sample(distribution, random[env], action);
    }
  });
}

void StochasticPolicy::reassess(ActorBuffer& agent, int t, Range envs) const {
  const auto note = [&](int /*member*/, ConstMatrix outputs) {
    note_actions(agent, t, envs, outputs, [](int, const float*, float*) {});
  };
  if (network_->architecture().is_of_team())
    return network_->step_in_turn(std::array{agent.track()}, t, envs, note);
  Scratch scratch;
  note(0, network_->step(agent.track(), t, envs, scratch));
}

template <class Pick>
void StochasticPolicy::note_actions(ActorBuffer& agent, int t, Range envs, ConstMatrix outputs,
                                    const Pick& pick) const {
  Scratch scratch;
  const std::span<const uint8_t*> available = scratch.array<const uint8_t*>(envs.size());
  for (int row = 0; row < envs.size(); ++row) available[row] = mask_of(agent, t, envs.begin + row);
  const Matrix distributions = scratch.matrix(envs.size(), head_->distribution_width());
  head_->distribute(outputs, available, distributions);
  for (int env = envs.begin; env < envs.end; ++env) {
    const float* distribution = distributions[env - envs.begin];
    const std::span<float> action = agent.actions.row(t, env);
    pick(env, distribution, action.data());
    head_->log_probs(distribution, action.data(), agent.action_log_probs.row(t, env).data());
    std::copy_n(outputs[env - envs.begin], agent.outputs.width(), agent.outputs.row(t, env).data());
    if (agent.previous_actions.empty()) continue;
    std::ranges::copy(action, agent.previous_actions.row(t + 1, env).begin());
  }
}

void StochasticPolicy::for_each_distribution(const ActorBatch& sample, Visit visit) const {
  network_->forward(sample.batch, false, [&](std::span<const Step> steps, ConstMatrix outputs) {
    visit_tile(sample.agents, steps, outputs, visit);
  });
}

void StochasticPolicy::read_out(const ActorBatch& sample, Visit visit, VisitOutputs visit_outputs,
                                std::optional<FunctionRef<void(GpuPass&)>> kernel) const {
  const auto rows = [&](std::span<const Step> steps, ConstMatrix outputs) {
    visit_tile(sample.agents, steps, outputs, visit);
  };
  if (!head_->has_kernel()) kernel.reset();
  network_->read_out(sample.batch, false, {rows, visit_outputs, kernel});
}

void StochasticPolicy::visit_tile(std::span<ActorBuffer* const> agents, std::span<const Step> steps,
                                  ConstMatrix outputs, Visit visit) const {
  Scratch scratch;
  const Matrix distributions = distribute(agents, steps, outputs, scratch);
  for (int row = 0; row < outputs.rows; ++row) {
    if (!steps[row].padding) visit(steps[row], distributions[row]);
  }
}

Matrix StochasticPolicy::distribute(std::span<ActorBuffer* const> agents,
                                    std::span<const Step> steps, ConstMatrix outputs,
                                    Scratch& scratch) const {
  const std::span<const uint8_t*> available = scratch.array<const uint8_t*>(steps.size());
  std::ranges::transform(steps, available.begin(), [&](const Step& step) {
    return mask_of(*agents[step.track], step.t, step.env);
  });
  const Matrix distributions = scratch.matrix(outputs.rows, head_->distribution_width());
  head_->distribute(outputs, available, distributions);
  return distributions;
}

}  // namespace harl
