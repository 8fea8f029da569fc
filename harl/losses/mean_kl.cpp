#include "harl/losses/mean_kl.hpp"

#include <array>

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/stack.h>

namespace harl {

MeanKl::MeanKl(const StochasticPolicy& policy, const StepRules& rules, const ActorBatch& sample,
               KlForm form)
    : policy_(policy), rules_(rules), sample_(sample), form_(form), count_(rules.count(sample)) {
  for (const ActorBuffer* agent : sample.agents) {
    const int width = policy.head().distribution_width();
    old_policy_.push_back(array_beside<float>(agent->actions, agent->steps(), width));
    terms_.push_back(array_beside<double>(agent->actions, agent->steps(), 4));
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

  policy_.read_out(
      sample_,
      [&](const Step& step, const float* distribution) {
        measure_step(is_old, step, distribution);
      },
      [&](std::span<const Step> tile, const at::Tensor& outputs) {
        measure_tile(is_old, tile, outputs);
      });

  std::vector<at::Tensor> tracks;
  tracks.reserve(terms_.size());
  for (const StepArray<double>& terms : terms_) tracks.push_back(tensor_of(terms).flatten(0, 1));
  const at::Tensor all = at::cat(tracks);
  const auto share = [&](int column, double count) {
    return ComputeDevice::of(all).sum(all.select(1, column) / count);
  };
  std::vector<double> means = read_numbers(
      at::cat({share(0, count_), share(1, count_), share(2, count_), share(3, steps)}));
  ranks.sum_in_place(means);
  return {means[0], means[1], means[2], means[3]};
}

void MeanKl::measure_step(bool is_old, const Step& step, const float* distribution) {
  const ActionHead& head = policy_.head();
  const auto [track, t, env, padding] = step;
  const ActorBuffer& agent = *sample_.agents[track];
  const std::span<float> old = old_policy_[track].row(t, env);
  if (is_old) std::copy_n(distribution, old.size(), old.begin());

  Scratch scratch;
  float* log_probs = scratch.array<float>(head.log_prob_width()).data();
  head.log_probs(distribution, agent.actions.row(t, env).data(), log_probs);
  const std::span<double> terms = terms_[track].row(t, env);
  terms[3] = rules_.ratio(log_probs, agent.action_log_probs.row(t, env));
  if (!rules_.counts(sample_.agents, step)) return;
  terms[0] = head.kl(old.data(), distribution, form_);
  terms[1] = terms[3] * agent.factor(t, env) * agent.advantages(t, env);
  terms[2] = head.entropy(distribution);
}

void MeanKl::measure_tile(bool is_old, std::span<const Step> steps, const at::Tensor& outputs) {
  using at::Tensor;
  const ActionHead& head = policy_.head();
  const ComputeDevice& device = ComputeDevice::of(outputs);
  // A distribution's row has room for the outputs that it is made of.
  const auto old_of = [&](int track) -> auto& { return old_policy_[track]; };
  const int64_t spare = head.distribution_width() - outputs.size(1);
  if (is_old) device.scatter(steps, at::constant_pad_nd(outputs, {0, spare}), old_of);
  const Tensor old = device.gather(steps, old_of).narrow(1, 0, outputs.size(1));

  const StoredSteps stored{sample_.agents, steps, outputs};
  const Tensor available = gather_available(sample_.agents, steps, outputs);
  const Tensor ratio = rules_.ratio(head.log_probs(outputs, available, stored.actions()) -
                                    stored.rows(&ActorBuffer::action_log_probs));
  const Tensor weight = stored.rows(&ActorBuffer::factor) * stored.rows(&ActorBuffer::advantages);
  const Tensor left_out = rules_.counts(sample_.agents, steps, outputs) == 0;
  const Tensor terms = at::stack({head.kl(old, outputs, available, form_).masked_fill(left_out, 0),
                                  (ratio * weight.squeeze(1)).masked_fill(left_out, 0),
                                  head.entropy(outputs, available).masked_fill(left_out, 0), ratio},
                                 1);
  device.scatter(steps, terms, [&](int track) -> auto& { return terms_[track]; });
}

}  // namespace harl
