#include "harl/callbacks/collected_batch.hpp"

#include <algorithm>

#include <ATen/TensorOperators.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros_like.h>

#include "harl/buffers/rollout_arrays.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/finite.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

using at::Tensor;

Tensor host_copy(const StepArray<float>& array, int first, int steps) {
  Tensor copy = at::empty({steps, array.envs(), array.width()}, at::kFloat);
  std::copy_n(array.row(first, 0).data(), copy.numel(), copy.data_ptr<float>());
  return copy;
}

void add_to(StepArray<float>& array, const Tensor& host) {
  std::ranges::transform(array.all(), std::span(host.const_data_ptr<float>(), array.size()),
                         array.all().begin(), std::plus{});
}

}  // namespace

Rollout& CollectedBatch::rollout() const {
  if (!is_open_) throw ConfigError("a batch can be used only between collect() and update()");
  if (!loan_) loan_ = std::make_shared<HostLoan>(all_arrays(rollout_));
  return rollout_;
}

void CollectedBatch::hand_back(const std::string& user) {
  if (!loan_) return;
  for (const auto& [side, changes] : shared_changes_) {
    Tensor mean = at::zeros_like(changes.begin()->second);
    for (const auto& [agent, change] : changes) mean += change / std::ssize(*side);
    for (const int agent : *side) {
      add_to(rollout_.trajectories.agents[agent].rewards,
             changes.contains(agent) ? mean - changes.at(agent) : mean);
    }
  }
  shared_changes_.clear();
  std::exchange(loan_, nullptr)->hand_back();

  for (const ActorBuffer& agent : rollout_.agents) {
    const std::span<const float> own = rollout_.trajectories.agents[agent.agent_id].rewards.all();
    if (const auto bad = first_non_finite(own)) {
      throw NonFiniteError(text("{} made the reward of {} {} at step {} of a rollout", user,
                                agent.name, own[*bad], *bad / agent.envs()));
    }
  }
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
  add_to(rollout_.trajectories.agents[agent].rewards, host);
  if (!roster_.task().rewards_are_shared || roster_.task().takes_turns) return;
  Tensor& change = shared_changes_[&roster_.team_of(agent).side_of(agent)][agent];
  change = change.defined() ? change + host : host.clone();
}

}  // namespace harl
