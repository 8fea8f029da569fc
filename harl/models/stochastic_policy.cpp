#include "harl/models/stochastic_policy.hpp"

#include <algorithm>

namespace harl {
namespace {

OptionGroup options("algo_args.model", Applies::kToEveryTeam);
const Option<bool> kAgentId(
    options, "use_agent_id", false,
    "Add a one-hot agent id to the observation, so that agents that share weights can differ.");
const Option<bool> kPreviousAction(options, "use_previous_action", false,
                                   "Add the agent's previous action to a policy's input.");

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
  network_ = Network::make({config, NetworkRole::kActor, "the actor of " + agent.name, input},
                           head_->output_blocks(), compute, random);
}

ActorWidths StochasticPolicy::widths() const {
  const Architecture& architecture = network_->architecture();
  const std::optional<Space>& previous = architecture.input.previous_action;
  return {.rnn_state = architecture.rnn_state_width(),
          .log_probs = head_->log_prob_width(),
          .previous_action = previous ? previous->action_width() : 0};
}

void StochasticPolicy::act(ActorBuffer& agent, int t, Range envs,
                           std::span<RandomStream> random) const {
  Scratch scratch;
  const ConstMatrix outputs = network_->step(agent.track(), t, envs, scratch);
  const std::span<const uint8_t*> available = scratch.array<const uint8_t*>(envs.size());
  for (int row = 0; row < envs.size(); ++row) available[row] = mask_of(agent, t, envs.begin + row);
  const Matrix distributions = scratch.matrix(envs.size(), head_->distribution_width());
  head_->distribute(outputs, available, distributions);

  for (int env = envs.begin; env < envs.end; ++env) {
    const float* distribution = distributions[env - envs.begin];
    const std::span<float> action = agent.actions.row(t, env);
    if (random.empty()) {
      head_->mode(distribution, action.data());
    } else {
      head_->sample(distribution, random[env], action.data());
    }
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
