#include "harl/critics/advantage_estimator.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <ATen/TensorOperators.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/where.h>

#include "harl/core/util/text.hpp"
#include "harl/core/util/users_code.hpp"
#include "harl/critics/critic_steps.hpp"
#include "harl/device/array_kernels.hpp"
#include "harl/device/host_transfer.hpp"

namespace harl {
namespace {

OptionGroup options("algo_args.algo", Applies::kToEveryTeam);
const Option<double> kGamma(options, "gamma", 0.99, "The discount.", between(0, 1));
const Option<bool> kUseGae(options, "use_gae", true,
                           "Use generalised advantage estimation instead of plain returns.");
const Option<double> kLambda(options, "gae_lambda", 0.95, "GAE's lambda.", between(0, 1));
const Option<bool> kRewardScaling(
    options, "use_reward_scaling", false,
    "Divide rewards by the running deviation of their discounted sum. Logged returns stay raw.");
const Option<double> kEntropyReward(
    options, "entropy_reward_coef", 0,
    "Add this times minus each action's log-probability to the reward that is learnt from.",
    at_least(0));

OptionGroup train_options("algo_args.train", Applies::kToEveryTeam);
const Option<bool> kProperTimeLimits(train_options, "use_proper_time_limits", true,
                                     "Tell a time limit from a real ending.");
const Option<std::string> kTimeLimitMode(
    train_options, "time_limit_mode", "bootstrap",
    "At a time limit, `bootstrap` adds the value of the episode's final state; `drop_step`, HARL's "
    "way, sets the last step's return to its own value.",
    one_of({"bootstrap", "drop_step"}));

ReturnRules return_rules(const Config& config, bool has_critic) {
  ReturnRules rules{config[kGamma], 1, TimeLimitMode::kEnding};
  if (has_critic && config[kUseGae]) rules.gae_lambda = config[kLambda];
  if (has_critic && config[kProperTimeLimits]) {
    rules.time_limits = config[kTimeLimitMode] == "bootstrap" ? TimeLimitMode::kBootstrap
                                                              : TimeLimitMode::kDropStep;
  }
  return rules;
}

}  // namespace

AdvantageEstimator::AdvantageEstimator(const Config& config, Rollout& rollout,
                                       std::vector<SeriesSetup> series,
                                       std::unique_ptr<Critic> critic, AdvantageFormula formula,
                                       Compute& compute)
    : rollout_(rollout),
      compute_(compute),
      series_(std::move(series)),
      critic_(std::move(critic)),
      formula_(std::move(formula)),
      rules_(return_rules(config, critic_ != nullptr)),
      entropy_reward_(config[kEntropyReward]) {
  if (formula_ && rules_.time_limits == TimeLimitMode::kDropStep) {
    throw ConfigError(
        "time_limit_mode drop_step is part of the standard advantages, which this algorithm "
        "replaces; choose bootstrap");
  }
  for (const SeriesSetup& one : series_) {
    const int agent = one.served_agents.front();
    buffers_.emplace_back(*one.input, *one.final_input, rollout.trajectories.agents[agent], agent,
                          critic_ ? critic_->network().architecture().rnn_state_width() : 0);
  }
  if (config[kRewardScaling]) {
    discounted_moments_.emplace(1);
    discounted_ = array_beside<float>(buffers_[0].rewards, std::ssize(buffers_), 1);
  }
}

void AdvantageEstimator::compute_values() {
  for (size_t index = 0; index < series_.size(); ++index) {
    gather_rewards(series_[index], buffers_[index]);
  }
  if (discounted_moments_) scale_rewards();
  if (!critic_) return;
  critic_->compute_values(buffers_);
  if (rules_.time_limits == TimeLimitMode::kBootstrap) critic_->compute_final_values(buffers_);
}

void AdvantageEstimator::gather_rewards(const SeriesSetup& series,
                                        const CriticBuffer& buffer) const {
  std::vector<const float*> terms;
  terms.reserve(series.rewarded_agents.size());
  for (const int agent : series.rewarded_agents) {
    terms.push_back(view_of(rollout_.trajectories.agents[agent].rewards).data);
  }
  launch_assignment(queue_of(buffer.rewards, &compute_.pool), std::ssize(buffer.rewards),
                    std::array{view_of(buffer.rewards).data}, terms);
  if (entropy_reward_ == 0) return;

  const at::Tensor rewards = tensor_of(buffer.rewards).squeeze(2);
  for (const int index : series.served_agents) {
    const ActorBuffer& agent = rollout_.agents[index];
    for (const at::Tensor& log_probs : tensor_of(agent.action_log_probs).unbind(2)) {
      rewards.copy_(rewards - log_probs.to(at::kDouble) * entropy_reward_ * active_steps(agent));
    }
  }
}

void AdvantageEstimator::scale_rewards() {
  const at::Tensor carried = tensor_of(discounted_);
  const at::Tensor sums =
      carried.new_empty({carried.size(0), carried.size(1), buffers_[0].steps()});
  for (int index = 0; index < std::ssize(buffers_); ++index) {
    buffers_[index].discount_rewards(rules_.gamma, carried[index].data_ptr<float>(),
                                     sums[index].data_ptr<float>());
  }
  std::vector<at::Tensor> own;
  for (const CriticBuffer& buffer : buffers_) {
    if (!buffer.own_steps.empty())
      own.push_back(tensor_of(buffer.own_steps).narrow(0, 0, buffer.steps()).squeeze(2).t());
  }
  ComputeDevice::of(sums).observe(sums.view({-1, 1}),
                                  own.empty() ? at::Tensor() : at::stack(own).flatten(),
                                  *discounted_moments_, compute_.ranks, compute_.readings, [] {});
  compute_.readings.finish();

  // While every sum has been the same there is no scale to go by.
  const double variance = discounted_moments_->variance(0);
  if (variance < 1e-12) return;
  for (const CriticBuffer& buffer : buffers_) {
    const at::Tensor rewards = tensor_of(buffer.rewards);
    rewards.copy_(rewards.to(at::kDouble) * (1 / std::sqrt(variance)));
  }
}

void AdvantageEstimator::estimate_advantages() {
  const ValueScale scale = critic_ ? critic_->scale() : ValueScale();
  for (size_t index = 0; index < series_.size(); ++index) {
    const CriticBuffer& buffer = buffers_[index];
    buffer.compute_returns(rules_, scale, &compute_.pool);
    if (formula_) apply_formula(buffer, scale);
    std::vector<float*> served;
    served.reserve(series_[index].served_agents.size());
    for (const int agent : series_[index].served_agents) {
      served.push_back(view_of(rollout_.agents[agent].advantages).data);
    }
    launch_assignment(queue_of(buffer.advantages, &compute_.pool), std::ssize(buffer.advantages),
                      served, std::array<const float*, 1>{view_of(buffer.advantages).data});
  }
}

void AdvantageEstimator::apply_formula(const CriticBuffer& buffer, ValueScale scale) const {
  const auto steps_from = [&](const StepArray<float>& array, int first) {
    return tensor_of(array).narrow(0, first, buffer.steps()).squeeze(2);
  };
  const at::Tensor values = steps_from(buffer.value_preds, 0) * scale.deviation + scale.mean;
  const std::string& agent = rollout_.agents[buffer.agent_id].name;
  at::Tensor rewards = steps_from(buffer.rewards, 0).clone();
  at::Tensor next_values = steps_from(buffer.next_values, 0);
  at::Tensor goes_on = steps_from(buffer.masks, 1).clone();
  if (!buffer.own_steps.empty()) {
    // Each other step becomes an episode that earns its own value, which no formula is misled by.
    const at::Tensor own = steps_from(buffer.own_steps, 0);
    rewards = at::where(own != 0, rewards, values);
    next_values = next_values * own;
    goes_on.mul_(own);
  }
  const Estimates estimates = call_users_code("advantages of", agent, [&] {
    return formula_(
        {rewards, values.clone(), next_values, goes_on, rules_.gamma, rules_.gae_lambda});
  });
  const auto store = [&](const at::Tensor& given, const StepArray<float>& array, const char* name) {
    if (!given.defined() || given.sizes() != values.sizes()) {
      throw ConfigError(text("the {} of {} must have the shape of the rewards, [{}, {}]", name,
                             agent, buffer.steps(), buffer.envs()));
    }
    return steps_from(array, 0).copy_(given.detach());
  };
  const at::Tensor advantages = store(estimates.advantages, buffer.advantages, "advantages");
  store(estimates.returns.defined() ? estimates.returns : advantages + values, buffer.returns,
        "returns");
}

void AdvantageEstimator::train(Progress progress, RandomStream& random) {
  if (!critic_ || !critic_->owns_network()) return;
  critic_->optimizer().lr_decay(progress);
  critic_->train(buffers_, random);
  for (CriticBuffer& buffer : buffers_) {
    critic_->network().encoder().observe(buffer.obs,
                                         buffer.own_steps.empty() ? nullptr : &buffer.own_steps,
                                         compute_.ranks, &compute_.readings);
    const StepView<float> states = view_of(buffer.rnn_states);
    launch_assignment(queue_of(buffer.rnn_states, &compute_.pool),
                      int64_t{states.envs} * states.width, std::array{states.data},
                      std::array<const float*, 1>{states.at(buffer.steps(), 0)});
  }
}

void AdvantageEstimator::serialize_training(const Archive& archive) {
  const auto by_environment = [&](const std::string& name, StepArray<float>& array, int steps) {
    HostTransfer().add(array, {0, steps}).around(archive, [&] {
      serialize_by_environment(archive, name, array.all().first(steps * array.step(0).size()),
                               steps, array.envs(), compute_.ranks);
    });
  };
  if (discounted_moments_) {
    discounted_moments_->serialize(archive.scope("reward_scale"));
    by_environment("discounted_rewards", discounted_, discounted_.steps());
  }
  if (!critic_ || !critic_->owns_network()) return;
  critic_->optimizer().serialize(archive.scope("optimizer"));
  for (CriticBuffer& buffer : buffers_) {
    by_environment(text("agent{}.rnn_states", buffer.agent_id), buffer.rnn_states, 1);
  }
}

}  // namespace harl
