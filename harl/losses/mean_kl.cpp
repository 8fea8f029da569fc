#include "harl/losses/mean_kl.hpp"

#include <array>

#include <ATen/TensorOperators.h>
#include <ATen/ops/stack.h>

#include "harl/models/torch/gather.hpp"
#include "harl/models/torch/on_gpu.hpp"

namespace harl {

MeanKl::MeanKl(const StochasticPolicy& policy, const StepRules& rules, const ActorBatch& sample,
               KlForm form)
    : policy_(policy), rules_(rules), sample_(sample), form_(form), count_(rules.count(sample)) {
  for (const ActorBuffer* agent : sample.agents) {
    old_distributions_.emplace_back(agent->steps(), agent->envs(),
                                    policy.head().distribution_width());
  }
}

void MeanKl::apply_curvature(std::span<const Step> steps, ConstMatrix outputs,
                             Matrix tangent) const {
  Scratch scratch;
  const Matrix distributions = policy_.distribute(sample_.agents, steps, outputs, scratch);
  for (int row = 0; row < outputs.rows; ++row) {
    const float weight = rules_.counts(sample_.agents, steps[row]) ? 1 / count_ : 0;
    for (float& change : tangent.row(row)) change *= weight;
    policy_.head().apply_fisher(distributions[row], form_, tangent[row]);
  }
}

at::Tensor MeanKl::evaluate(std::span<const Step> steps, const at::Tensor& outputs) const {
  const at::Tensor weights = rules_.counts(sample_.agents, steps, outputs) * (1 / count_);
  const at::Tensor available = gather_available(sample_.agents, steps, outputs);
  return policy_.head().kl(outputs.detach(), outputs, available, form_).dot(weights);
}

PolicyChange MeanKl::replay(bool is_old) {
  double steps = 0;
  for (const Sequence& sequence : sample_.batch.sequences) steps += sequence.length;
  const Ranks& ranks = policy_.network().compute().ranks;
  steps = ranks.sum(steps);
  const PolicyChange own = policy_.network().reads_mirrors(sample_.batch.tracks)
                               ? replay_on_gpu(is_old, steps)
                               : replay_on_host(is_old, steps);
  std::array sums = {own.kl, own.surrogate, own.entropy, own.ratio};
  ranks.sum_in_place(sums);
  return {sums[0], sums[1], sums[2], sums[3]};
}

PolicyChange MeanKl::replay_on_host(bool is_old, double steps) {
  const ActionHead& head = policy_.head();
  const ActorBuffer& first = *sample_.agents.front();
  // Each step's terms are kept and added afterwards, so that threads cannot change their order.
  std::vector<PolicyChange> terms(sample_.agents.size() * first.steps() * first.envs());
  policy_.for_each_distribution(sample_, [&](const Step& step, const float* distribution) {
    const auto [track, t, env, padding] = step;
    const ActorBuffer& agent = *sample_.agents[track];
    const std::span<float> old = old_distributions_[track].row(t, env);
    if (is_old) std::copy_n(distribution, old.size(), old.begin());

    Scratch scratch;
    float* log_probs = scratch.array<float>(head.log_prob_width()).data();
    head.log_probs(distribution, agent.actions.row(t, env).data(), log_probs);
    PolicyChange& term = terms[(size_t{1} * track * agent.steps() + t) * agent.envs() + env];
    term.ratio = rules_.ratio(log_probs, agent.action_log_probs.row(t, env));
    if (!rules_.counts(sample_.agents, step)) return;
    term.kl = head.kl(old.data(), distribution, form_);
    term.surrogate = term.ratio * agent.factor(t, env) * agent.advantages(t, env);
    term.entropy = head.entropy(distribution);
  });

  PolicyChange mean;
  for (const PolicyChange& term : terms) {
    mean.kl += term.kl / count_;
    mean.surrogate += term.surrogate / count_;
    mean.entropy += term.entropy / count_;
    mean.ratio += term.ratio / steps;
  }
  return mean;
}

PolicyChange MeanKl::replay_on_gpu(bool is_old, double steps) {
  using at::Tensor;
  const ActionHead& head = policy_.head();
  const Tensor sums = policy_.network().weights().new_zeros({4}, at::kDouble);
  size_t tile = 0;
  if (is_old) old_outputs_.clear();
  const auto add = [&](std::span<const Step> own, const gpu::Rows& rows, const Tensor& outputs) {
    if (is_old) old_outputs_.push_back(outputs);
    const auto gather = [&](auto array_of) {
      return rows.gather([&](int track) -> auto& { return array_of(*sample_.agents[track]); });
    };
    const Tensor available = gather_available(sample_.agents, own, outputs);
    const Tensor actions = gather([](const ActorBuffer& agent) -> auto& { return agent.actions; });
    const Tensor ratio = rules_.ratio(head.log_probs(outputs, available, actions) -
                                      gather(std::mem_fn(&ActorBuffer::action_log_probs)));
    const Tensor weight =
        gather(std::mem_fn(&ActorBuffer::factor)) * gather(std::mem_fn(&ActorBuffer::advantages));
    const Tensor left_out = rules_.counts(sample_.agents, own, outputs) == 0;
    const auto total = [&](const Tensor& terms) {
      return terms.masked_fill(left_out, 0).sum(at::kDouble);
    };
    sums.add_(at::stack({total(head.kl(old_outputs_[tile++], outputs, available, form_)),
                         total(ratio * weight.squeeze(1)), total(head.entropy(outputs, available)),
                         (ratio * rows.real()).sum(at::kDouble)}));
  };
  forward_on_gpu(policy_.network(), sample_.batch, false, add);
  const std::vector<double> totals = gpu::read(sums);
  return {totals[0] / count_, totals[1] / count_, totals[2] / count_, totals[3] / steps};
}

}  // namespace harl
