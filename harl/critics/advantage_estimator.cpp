#include "harl/critics/advantage_estimator.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "harl/algorithms/on_gpu.hpp"
#include "harl/core/util/text.hpp"
#include "harl/device/transfer.hpp"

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
                                       std::unique_ptr<Critic> critic, const Ranks& ranks)
    : rollout_(rollout),
      ranks_(ranks),
      series_(std::move(series)),
      critic_(std::move(critic)),
      rules_(return_rules(config, critic_ != nullptr)),
      entropy_reward_(config[kEntropyReward]) {
  const int envs = rollout.trajectories.envs;
  for (const SeriesSetup& one : series_) {
    buffers_.emplace_back(*one.input, *one.final_input, one.served_agents.front(),
                          rollout.trajectories.steps, envs,
                          critic_ ? critic_->network().architecture().rnn_state_width() : 0);
    if (rollout.on_gpu()) buffers_.back().move_to_gpu();
  }
  if (config[kRewardScaling]) {
    discounted_moments_.emplace(1);
    discounted_.resize(series_.size() * envs);
  }
}

void AdvantageEstimator::evaluate_rollout() {
  for (size_t index = 0; index < series_.size(); ++index) {
    CriticBuffer& buffer = buffers_[index];
    const AgentTrajectories& agent = rollout_.trajectories.agents[buffer.agent_id];
    std::ranges::copy(agent.masks.all(), buffer.masks.all().begin());
    std::ranges::copy(agent.bad_masks.all(), buffer.bad_masks.all().begin());
    if (buffer.on_gpu()) {
      gpu::copy(agent.masks, buffer.masks);
      gpu::copy(agent.bad_masks, buffer.bad_masks);
      gpu::gather_rewards(rollout_, series_[index], entropy_reward_, buffer);
    } else {
      gather_rewards(series_[index], buffer);
    }
  }
  if (discounted_moments_) scale_rewards();
  if (!critic_) return;
  critic_->compute_values(buffers_);
  if (rules_.time_limits == TimeLimitMode::kBootstrap) critic_->compute_final_values(buffers_);
}

void AdvantageEstimator::gather_rewards(const SeriesSetup& series, CriticBuffer& buffer) const {
  const std::span<float> rewards = buffer.rewards.all();
  std::ranges::fill(rewards, 0);
  for (const int agent : series.rewarded_agents) {
    std::ranges::transform(rewards, rollout_.trajectories.agents[agent].rewards.all(),
                           rewards.begin(), std::plus{});
  }
  if (entropy_reward_ == 0) return;
  for (const int index : series.served_agents) {
    const ActorBuffer& agent = rollout_.agents[index];
    const std::span<const float> log_probs = agent.action_log_probs.all();
    for (size_t i = 0; i < log_probs.size(); ++i) {
      const size_t step = i / agent.action_log_probs.width();
      rewards[step] -= entropy_reward_ * log_probs[i] * agent.active_masks.all()[step];
    }
  }
}

void AdvantageEstimator::scale_rewards() {
  discounted_moments_->add_from_all(ranks_, [&](RunningMoments& moments) {
    if (rollout_.on_gpu())
      return gpu::observe_discounted_rewards(buffers_, rules_.gamma, discounted_, moments);
    std::vector<float> sums(buffers_[0].rewards.size());
    for (size_t index = 0; index < buffers_.size(); ++index) {
      CriticBuffer& buffer = buffers_[index];
      buffer.discount_rewards(rules_.gamma, &discounted_[index * buffer.envs()], sums.data());
      for (const float sum : sums) moments.add(std::array{sum});
    }
  });
  // While every sum has been the same there is no scale to go by.
  const double variance = discounted_moments_->variance(0);
  if (variance < 1e-12) return;
  const double scale = 1 / std::sqrt(variance);
  for (CriticBuffer& buffer : buffers_) {
    if (buffer.on_gpu()) {
      gpu::multiply(buffer.rewards, scale);
    } else {
      for (float& reward : buffer.rewards.all()) reward *= scale;
    }
  }
}

void AdvantageEstimator::compute_advantages() {
  for (size_t index = 0; index < series_.size(); ++index) {
    buffers_[index].compute_returns(rules_, critic_ ? critic_->scale() : ValueScale());
    for (const int agent : series_[index].served_agents) {
      StepArray<float>& advantages = rollout_.agents[agent].advantages;
      if (rollout_.on_gpu()) {
        gpu::copy(buffers_[index].advantages, advantages);
      } else {
        std::ranges::copy(buffers_[index].advantages.all(), advantages.all().begin());
      }
    }
  }
}

void AdvantageEstimator::train(Progress progress, RandomStream& random) {
  if (!critic_) return;
  critic_->optimizer().lr_decay(progress);
  critic_->train(buffers_, random);
  for (CriticBuffer& buffer : buffers_) {
    critic_->network().encoder().observe(buffer.obs, nullptr, ranks_);
    buffer.rnn_states.carry_over({0, buffer.envs()});
    if (buffer.on_gpu()) gpu::carry_over(std::array<gpu::AnyArray, 1>{buffer.rnn_states});
  }
}

void AdvantageEstimator::serialize_training(const Archive& archive) {
  const int envs = rollout_.trajectories.envs;
  if (discounted_moments_) {
    discounted_moments_->serialize(archive.scope("reward_scale"));
    serialize_by_environment(archive, "discounted_rewards", discounted_, std::ssize(buffers_), envs,
                             ranks_);
  }
  if (!critic_) return;
  critic_->optimizer().serialize(archive.scope("optimizer"));
  for (CriticBuffer& buffer : buffers_) {
    gpu::Transfer states;
    if (buffer.on_gpu()) states.add(buffer.rnn_states, {0, 1});
    states.around(archive, [&] {
      serialize_by_environment(archive, text("agent{}.rnn_states", buffer.agent_id),
                               buffer.rnn_states.step(0), 1, envs, ranks_);
    });
  }
}

}  // namespace harl
