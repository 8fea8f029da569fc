#include "harl/algorithms/on_gpu.hpp"

#include <algorithm>

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/where.h>

#include "harl/device/transfer.hpp"
#include "harl/models/torch/on_gpu.hpp"

namespace harl::gpu {
namespace {

using at::Tensor;

/// [T * N, 1], without the step that the next rollout starts from.
Tensor active_steps(const ActorBuffer& agent) {
  return mirror(agent.active_masks).narrow(0, 0, agent.steps()).view({-1, 1});
}

}  // namespace

void standardize(std::span<ActorBuffer* const> agents, const Ranks& ranks) {
  std::vector<Tensor> advantages;
  std::vector<Tensor> active;
  for (const ActorBuffer* agent : agents) {
    advantages.push_back(mirror(agent->advantages).view({-1, 1}));
    active.push_back(active_steps(*agent));
  }
  const TensorMoments moments(at::cat(advantages), at::cat(active), ranks);
  const Tensor mean = moments.mean();
  const Tensor deviation = at::where(moments.count > 0, moments.variance().sqrt() + 1e-5, 1.0);
  for (const Tensor& own : advantages) own.copy_((own - mean) / deviation);
}

void pass_on_factor(const StepRules& rules, const ActorBuffer& agent,
                    const StepArray<float>& before, const StepArray<float>& after,
                    StepArray<float>& next) {
  const Tensor ratio = rules.ratio((mirror(after) - mirror(before)).flatten(0, 1));
  const Tensor counted = ratio.masked_fill(active_steps(agent).view(-1) == 0, 1);
  mirror(next).copy_(mirror(agent.factor) * counted.view_as(mirror(next)));
}

void gather_rewards(const Rollout& rollout, const SeriesSetup& series, double entropy_reward,
                    CriticBuffer& buffer) {
  const Tensor rewards = mirror(buffer.rewards).zero_();
  for (const int agent : series.rewarded_agents) {
    rewards.add_(mirror(rollout.trajectories.agents[agent].rewards));
  }
  if (entropy_reward == 0) return;
  for (const int index : series.served_agents) {
    const ActorBuffer& agent = rollout.agents[index];
    const Tensor log_probs = mirror(agent.action_log_probs).sum(2, /*keepdim=*/true);
    rewards.sub_(log_probs * active_steps(agent).view_as(rewards), entropy_reward);
  }
}

void observe_discounted_rewards(std::span<CriticBuffer> buffers, double gamma,
                                std::span<float> carried, RunningMoments& moments) {
  const Tensor last = upload(std::as_bytes(carried)).view(at::kFloat);
  const int64_t steps = buffers[0].steps();
  const Tensor sums = last.new_empty({last.numel() * steps, 1});
  int64_t first = 0;
  for (CriticBuffer& buffer : buffers) {
    buffer.discount_rewards(gamma, pointer<float>(last) + first,
                            pointer<float>(sums) + first * steps);
    first += buffer.envs();
  }
  const Tensor batch = TensorMoments(sums, {}, Ranks::alone()).joined();
  const std::vector<double> numbers = read(at::cat({last.to(at::kDouble), batch}));
  std::copy_n(numbers.begin(), carried.size(), carried.begin());
  moments.merge(std::span(numbers).subspan(carried.size()));
}

}  // namespace harl::gpu
