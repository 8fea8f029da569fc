#include "harl/losses/surrogate_loss.hpp"

#include <atomic>
#include <cmath>
#include <limits>
#include <typeinfo>

#include <ATen/TensorOperators.h>
#include <ATen/ops/stack.h>

#include "harl/losses/ratio.hpp"
#include "harl/losses/surrogate_step.hpp"
#include "harl/models/fused_gpu/pass.hpp"

namespace harl {
namespace {

using at::Tensor;

OptionGroup options("algo_args.algo", Applies::kToEveryTeam);
const Option<bool> kActiveMasks(options, "use_policy_active_masks", true,
                                "Leave a dead agent's steps out of its actor's update.");
const Option<std::string> kAggregation(
    options, "action_aggregation", "prod",
    "How the ratios of a Box action's dimensions combine. `prod` is the whole action's ratio. With "
    "`sum`, as in MAT, each has a gain of its own, and those are added.",
    one_of({"prod", "mean", "sum"}));

int64_t count_steps(const StepRules& rules, const ActorBatch& sample,
                    std::span<const Sequence> sequences) {
  int64_t total = 0;
  for (const Sequence& sequence : sequences) {
    for (int t = sequence.start; t < sequence.start + sequence.length; ++t) {
      total += rules.counts(sample.agents, {sequence.track, t, sequence.env, false}) ? 1 : 0;
    }
  }
  return total;
}

/// `StepRules::count`, on a run's threads.
int64_t count_on_pool(const StepRules& rules, const ActorBatch& sample, Compute& compute) {
  constexpr int kSequencesPerTask = 1024;
  const std::span<const Sequence> all = sample.batch.sequences;
  const int tasks = divide_up(static_cast<int>(all.size()), kSequencesPerTask);
  std::atomic<int64_t> total = 0;
  compute.pool.run(tasks, [&](int task) {
    const Range own = even_part(static_cast<int>(all.size()), tasks, task);
    total += count_steps(rules, sample, all.subspan(own.begin, own.size()));
  });
  return static_cast<int64_t>(compute.ranks.sum(total));
}

}  // namespace

StepRules::StepRules(const Config& config, const ActionHead& head, const Ranks& ranks)
    : ranks_(ranks),
      uses_active_masks_(config[kActiveMasks]),
      averages_dimensions_(head.log_prob_width() > 1 && config[kAggregation] == "mean"),
      sums_gains_(head.log_prob_width() > 1 && config[kAggregation] == "sum") {}

Tensor StepRules::counts(std::span<ActorBuffer* const> agents, std::span<const Step> steps,
                         const Tensor& like) const {
  Tensor real = ComputeDevice::of(like).real_steps(steps);
  if (!uses_active_masks_) return real;
  const auto masks_of = [&](int track) -> auto& { return agents[track]->active_masks; };
  return real.mul_(gather_rows(steps, like, masks_of).squeeze(1));
}

int64_t StepRules::count(const ActorBatch& sample) const {
  return static_cast<int64_t>(ranks_.sum(count_steps(*this, sample, sample.batch.sequences)));
}

float StepRules::ratio(const float* log_probs, std::span<const float> old_log_probs) const {
  return ratio(log_probs, old_log_probs, nullptr);
}

float StepRules::ratio(const float* log_probs, std::span<const float> old_log_probs,
                       float* slopes) const {
  return action_ratio(log_probs, old_log_probs.data(), static_cast<int>(old_log_probs.size()),
                      averages_dimensions_, slopes);
}

Tensor StepRules::ratio(const Tensor& log_ratios) const {
  return averages_dimensions_ ? log_ratios.exp().mean(1) : log_ratios.sum(1).exp();
}

Tensor StoredSteps::rows(StepArray<float> ActorBuffer::* array) const {
  return gather_rows(steps, like, [&](int track) -> auto& { return agents[track]->*array; });
}

Tensor StoredSteps::actions() const {
  return gather_rows(steps, like, [&](int track) -> auto& { return agents[track]->actions; });
}

Tensor gather_available(std::span<ActorBuffer* const> agents, std::span<const Step> steps,
                        const Tensor& like) {
  if (agents.front()->available_actions.empty()) return {};
  const auto masks_of = [&](int track) -> const auto& { return agents[track]->available_actions; };
  return gather_rows(steps, like, masks_of).to(at::kBool);
}

SurrogateLoss::SurrogateLoss(const StochasticPolicy& policy, const StepRules& rules,
                             const ActorBatch& sample, const Surrogate& surrogate,
                             double entropy_coef)
    : policy_(policy),
      rules_(rules),
      agents_(sample.agents),
      surrogate_(surrogate),
      clip_(surrogate.clip().value_or(std::numeric_limits<double>::infinity())),
      entropy_coef_(entropy_coef),
      count_(count_on_pool(rules, sample, policy.network().compute())) {}

int SurrogateLoss::figure_count() const { return SurrogateTerms::kSumCount; }

SurrogateTerms SurrogateLoss::terms() const {
  return {1.0F / count_,
          entropy_coef_,
          clip_,
          rules_.uses_active_masks(),
          rules_.averages_dimensions(),
          rules_.sums_gains()};
}

void SurrogateLoss::differentiate(std::span<const Step> steps, ConstMatrix outputs, Matrix gradient,
                                  std::span<double> sums) const {
  const ActionHead& head = policy_.head();
  Scratch scratch;
  const Matrix distributions = policy_.distribute(agents_, steps, outputs, scratch);
  float* room = scratch.array<float>(2 * head.log_prob_width()).data();
  const std::span<ActorViews> agents = scratch.array<ActorViews>(agents_.size());
  std::ranges::transform(agents_, agents.begin(),
                         [](ActorBuffer* own) { return ActorViews::on_host(*own); });

  const SurrogateTerms each = terms();
  const auto gain = [&](Dual ratio, Dual advantage) { return surrogate_.gain(ratio, advantage); };
  std::array<double, SurrogateTerms::kSumCount> own{};
  for (int row = 0; row < outputs.rows; ++row) {
    const auto [track, t, env, padding] = steps[row];
    if (padding) continue;
    each.add(head, gain, agents[track], t, env, distributions[row], room, gradient[row],
             own.data());
  }
  std::ranges::transform(sums, own, sums.begin(), std::plus{});
}

bool SurrogateLoss::has_kernel() const {
  // A derived class may have other forms.
  return typeid(*this) == typeid(SurrogateLoss) && surrogate_.standard().has_value() &&
         policy_.head().has_kernel();
}

void SurrogateLoss::launch(GpuPass& pass) const {
  std::vector<ActorViews> agents;
  agents.reserve(agents_.size());
  for (const ActorBuffer* agent : agents_) agents.push_back(ActorViews::of(*agent));
  launch_surrogate_loss(pass, terms(), surrogate_.standard().value(),
                        HeadPlan::of(policy_.head(), pass.attachments), agents);
}

Tensor SurrogateLoss::evaluate(std::span<const Step> steps, const Tensor& outputs,
                               const Tensor& sums) const {
  const StoredSteps stored{agents_, steps, outputs};
  const Tensor actions = stored.actions();
  const Tensor old_log_probs = stored.rows(&ActorBuffer::action_log_probs);
  const Tensor advantages = stored.rows(&ActorBuffer::advantages).squeeze(1);
  const Tensor factor = stored.rows(&ActorBuffer::factor).squeeze(1);
  const Tensor available = gather_available(agents_, steps, outputs);
  const Tensor real = ComputeDevice::of(outputs).real_steps(steps);
  const Tensor counts = rules_.counts(agents_, steps, outputs);

  const Tensor all_log_ratios =
      policy_.head().log_probs(outputs, available, actions) - old_log_probs;
  // A ratio that does not count could overflow, and infinity times 0 is not 0.
  const Tensor log_ratios = all_log_ratios * counts.unsqueeze(1);
  const std::vector<Tensor> ratios =
      rules_.sums_gains() ? log_ratios.exp().unbind(1) : std::vector{rules_.ratio(log_ratios)};
  Tensor gain;
  Tensor clipped;
  for (const Tensor& ratio : ratios) {
    const Tensor own = (surrogate_.gain(ratio, advantages) * factor * counts).sum();
    const Tensor beyond = ((ratio.detach() - 1).abs() > clip_).to(at::kFloat).sum();
    gain = gain.defined() ? gain + own : own;
    clipped = clipped.defined() ? clipped + beyond : beyond;
  }
  if (ratios.size() > 1) clipped = clipped / static_cast<double>(ratios.size());
  const Tensor entropy = (policy_.head().entropy(outputs, available) * counts).sum();

  const Tensor joint = log_ratios.detach().sum(1);
  sums.add_(at::stack({gain.detach(), entropy.detach(), (joint.expm1() - joint).sum(), clipped,
                       (rules_.ratio(all_log_ratios.detach()) * real).sum(), real.sum()}));
  return -(gain + entropy * entropy_coef_) / static_cast<double>(count_);
}

MetricsOfSums SurrogateLoss::metrics_of() const {
  return [count = count_, clips = surrogate_.clip().has_value()](std::span<const double> sums) {
    using enum SurrogateTerms::Sum;
    Metrics result = {{"policy_loss", -sums[kGain] / count},
                      {"dist_entropy", sums[kEntropy] / count},
                      {"kl", sums[kKl] / count},
                      {"ratio", sums[kRatio] / sums[kSteps]}};
    if (clips) result.push_back({"clip_fraction", sums[kClipped] / count});
    return result;
  };
}

}  // namespace harl
