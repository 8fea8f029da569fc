#include "harl/algorithms/collected_batch.hpp"

#include <algorithm>

#include <ATen/TensorOperators.h>
#include <ATen/ops/empty.h>

#include "harl/buffers/rollout_transfers.hpp"
#include "harl/core/errors.hpp"
#include "harl/core/text.hpp"

namespace harl {
namespace {

using at::Tensor;

Tensor host_copy(const StepArray<float>& array, int first, int steps) {
  Tensor copy = at::empty({steps, array.envs(), array.width()}, at::kFloat);
  std::copy_n(array.row(first, 0).data(), copy.numel(), copy.data_ptr<float>());
  return copy;
}

}  // namespace

Rollout& CollectedBatch::rollout() const {
  if (rollout_.on_gpu() && !std::exchange(downloaded_, true)) transfer_of(rollout_).download();
  return rollout_;
}

void CollectedBatch::hand_back() const {
  if (downloaded_) transfer_of(rollout_).upload();
}

const AgentTrajectories& CollectedBatch::steps_of(int agent) const {
  if (agent < 0 || agent >= agent_count()) {
    throw ConfigError(text("there is no agent {}; the task has {}", agent, agent_count()));
  }
  return rollout().trajectories.agents[agent];
}

Tensor CollectedBatch::copy_of(const StepArray<float>& array, int first) const {
  return host_copy(array, first, rollout_.trajectories.steps).to(device_);
}

Tensor CollectedBatch::observations(int agent) const {
  return copy_of(steps_of(agent).obs.values, 0);
}

Tensor CollectedBatch::next_observations(int agent) const {
  const AgentTrajectories& own = steps_of(agent);
  const Trajectories& all = rollout_.trajectories;
  const Tensor next = host_copy(own.obs.values, 1, all.steps);
  const int64_t width = next.size(2);
  for (int env = 0; env < all.envs; ++env) {
    for (int t = 0, cuts = 0; t < all.steps; ++t) {
      if (own.bad_masks(t + 1, env) != 0) continue;
      std::ranges::copy(own.final_obs.values.row(cuts++, env),
                        next.data_ptr<float>() + (int64_t{t} * all.envs + env) * width);
    }
  }
  return next.to(device_);
}

Tensor CollectedBatch::has_next(int agent) const {
  const AgentTrajectories& own = steps_of(agent);
  const Tensor kept = (copy_of(own.masks, 1) != 0) | (copy_of(own.bad_masks, 1) == 0);
  return kept.squeeze(2) & active(agent);
}

Tensor CollectedBatch::actions(int agent) const { return copy_of(steps_of(agent).actions, 0); }

Tensor CollectedBatch::active(int agent) const {
  return copy_of(steps_of(agent).active_masks, 0).squeeze(2) != 0;
}

Tensor CollectedBatch::rewards(int agent) const {
  return copy_of(steps_of(agent).rewards, 0).squeeze(2);
}

void CollectedBatch::add_rewards(int agent, const Tensor& bonus) {
  const StepArray<float>& own = steps_of(agent).rewards;
  if (!bonus.defined() || !bonus.sizes().equals({own.steps(), own.envs()})) {
    const auto shape = bonus.defined() ? bonus.sizes() : at::IntArrayRef();
    throw ConfigError(text("add_rewards got the shape {}; it must be [{}, {}]",
                           list_text(std::vector<int>(shape.begin(), shape.end())), own.steps(),
                           own.envs()));
  }
  const Tensor host = bonus.detach().to(at::kCPU, at::kFloat).contiguous();
  const std::span<const float> added(host.const_data_ptr<float>(), own.size());
  for (const int receiver :
       roster_.task().rewards_are_shared ? roster_.team_of(agent).agents : std::vector{agent}) {
    const std::span<float> rewards = rollout_.trajectories.agents[receiver].rewards.all();
    std::ranges::transform(rewards, added, rewards.begin(), std::plus{});
  }
}

}  // namespace harl
