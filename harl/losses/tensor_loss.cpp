#include "harl/losses/tensor_loss.hpp"

#include <limits>

#include <ATen/TensorOperators.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/GradMode.h>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "harl/losses/actor_steps.hpp"

namespace harl {
namespace {

using at::Tensor;

constexpr int kRowsPerTask = 512;

// Metrics that are never logged. An actor may append its own under any usual name, and two of one
// name would be averaged.
constexpr std::string_view kEntropyTermName = "descend/entropy_term";
constexpr std::string_view kClipFractionName = "descend/clip_fraction";

}  // namespace

Tensor ActorSteps::observations() const {
  return gather_rows(steps, outputs, [&](int track) -> auto& { return agents[track]->obs.values; });
}

Tensor ActorSteps::actions() const { return StoredSteps{agents, steps, outputs}.actions(); }

Tensor ActorSteps::old_outputs() const {
  if (agents.front()->outputs.empty()) {
    throw ConfigError(
        text("the loss of {} reads the old distribution, which is not kept; call "
             "keep_old_distribution() in the actor's constructor",
             agents.front()->name));
  }
  return StoredSteps{agents, steps, outputs}.rows(&ActorBuffer::outputs);
}

Tensor ActorSteps::kl() const {
  return head->kl(old_outputs(), outputs, available_actions(), KlForm::kExact);
}

Tensor ActorSteps::available_actions() const { return gather_available(agents, steps, outputs); }

TensorLoss::TensorLoss(const StochasticPolicy& policy, const StepRules& rules,
                       const ActorBatch& sample, LossFunction function, OwnModules& modules,
                       std::string owner, std::optional<double> clip)
    : policy_(policy),
      rules_(rules),
      agents_(sample.agents),
      function_(function),
      modules_(modules),
      owner_(std::move(owner)),
      clip_(clip),
      count_(rules.count(sample)) {}

KeptSteps TensorLoss::counted(std::span<const Step> steps) const {
  return {steps, [&](const Step& step) { return rules_.counts(agents_, step); }};
}

void TensorLoss::for_each_distribution(std::span<const Step> steps, ConstMatrix outputs,
                                       FunctionRef<void(int, const float*)> visit) const {
  const int tasks = divide_up(outputs.rows, kRowsPerTask);
  policy_.network().compute().pool.run(tasks, [&](int task) {
    const Range own = even_part(outputs.rows, tasks, task);
    Scratch scratch;
    const Matrix distributions =
        policy_.distribute(agents_, steps.subspan(own.begin, own.size()),
                           outputs.row_block(own.begin, own.size()), scratch);
    for (int row = own.begin; row < own.end; ++row) visit(row, distributions[row - own.begin]);
  });
}

void TensorLoss::differentiate(std::span<const Step> steps, ConstMatrix outputs, Matrix gradient,
                               std::span<double> sums) const {
  const KeptSteps kept = counted(steps);
  if (kept.steps.empty()) return;
  const ActionHead& head = policy_.head();
  const int count = static_cast<int>(kept.steps.size());
  const int width = head.log_prob_width();
  const auto action_of = [&](int row) {
    const Step& step = kept.steps[row];
    return agents_[step.track]->actions.row(step.t, step.env).data();
  };

  Scratch scratch;
  const Matrix kept_outputs = scratch.matrix(count, outputs.cols);
  const std::vector<Tensor> values = {at::empty({count, width}), at::empty({count}),
                                      at::empty({count, outputs.cols})};
  auto* log_probs = values[kLogProbs].data_ptr<float>();
  auto* entropies = values[kEntropies].data_ptr<float>();
  auto* dense_outputs = values[kOutputs].data_ptr<float>();
  for (int row = 0; row < count; ++row) {
    std::copy_n(outputs[kept.rows[row]], kPanelWidth * divide_up(outputs.cols, kPanelWidth),
                kept_outputs[row]);
  }
  for_each_distribution(kept.steps, kept_outputs, [&](int row, const float* distribution) {
    head.log_probs(distribution, action_of(row), log_probs + row * width);
    entropies[row] = head.entropy(distribution);
    std::ranges::copy(kept_outputs.row(row), dense_outputs + row * outputs.cols);
  });

  const std::vector<Tensor> found =
      slopes(kept.steps, values, at::from_blob(sums.data(), {kSumCount}, at::kDouble));
  const auto* d_log_probs = found[kLogProbs].const_data_ptr<float>();
  const auto* d_entropies = found[kEntropies].const_data_ptr<float>();
  const auto* d_outputs = found[kOutputs].const_data_ptr<float>();
  for_each_distribution(kept.steps, kept_outputs, [&](int row, const float* distribution) {
    float* out = gradient[kept.rows[row]];
    head.backward(distribution, action_of(row), d_log_probs + row * width, d_entropies[row], out);
    for (int col = 0; col < outputs.cols; ++col) out[col] += d_outputs[row * outputs.cols + col];
  });
}

Tensor TensorLoss::evaluate(std::span<const Step> steps, const Tensor& outputs,
                            const Tensor& sums) const {
  const KeptSteps kept = counted(steps);
  if (kept.steps.empty()) return outputs.sum() * 0;
  const ActorSteps batch{.outputs = kept.select(outputs), .steps = kept.steps, .agents = agents_};
  const Tensor available = batch.available_actions();
  const std::vector<Tensor> values = {
      policy_.head().log_probs(batch.outputs, available, batch.actions()),
      policy_.head().entropy(batch.outputs, available), batch.outputs};
  const std::vector<Tensor> found = slopes(kept.steps, values, sums);
  // Not the loss's value, but it has the same gradient.
  return (values[kLogProbs] * found[kLogProbs]).sum() +
         (values[kEntropies] * found[kEntropies]).sum() +
         (values[kOutputs] * found[kOutputs]).sum();
}

std::vector<Tensor> TensorLoss::slopes(std::span<const Step> steps,
                                       const std::vector<Tensor>& values,
                                       const Tensor& sums) const {
  const c10::AutoGradMode with_gradients(true);
  std::vector<Tensor> leaves;
  leaves.reserve(values.size());
  for (const Tensor& value : values) leaves.push_back(value.detach().requires_grad_());
  ActorSteps batch{.entropy = leaves[kEntropies],
                   .outputs = leaves[kOutputs],
                   .steps = steps,
                   .agents = agents_,
                   .head = &policy_.head()};
  const StoredSteps stored{agents_, steps, batch.outputs};
  const Tensor old_log_probs = stored.rows(&ActorBuffer::action_log_probs);
  const auto joint = [](const Tensor& parts) {
    return parts.size(1) == 1 ? parts.squeeze(1) : parts.sum(1);
  };
  batch.log_probs = joint(leaves[kLogProbs]);
  batch.old_log_probs = joint(old_log_probs);
  batch.ratio = rules_.ratio(leaves[kLogProbs] - old_log_probs);
  batch.advantages = stored.rows(&ActorBuffer::advantages).squeeze(1);
  batch.factor = stored.rows(&ActorBuffer::factor).squeeze(1);

  const Tensor loss = function_(batch);
  require_scalar_loss(loss, owner_);
  // This rank's share of a mean over the steps of all the ranks.
  const double share = static_cast<double>(steps.size()) / count_;
  std::vector<Tensor> found = modules_.differentiate(loss * share, leaves);
  if (std::ranges::none_of(found, &Tensor::defined)) {
    throw ConfigError(
        text("the loss of {} does not depend on its policy; use ratio, log_probs, "
             "entropy or outputs without detaching them",
             owner_));
  }
  for (size_t index = 0; index < found.size(); ++index) {
    found[index] =
        found[index].defined() ? found[index].contiguous() : at::zeros_like(values[index]);
  }

  const c10::NoGradGuard no_gradients;
  const Tensor log_ratio = batch.log_probs - batch.old_log_probs;
  // What the entropies add to the loss, whatever weight the user gave them.
  const Tensor entropy_term = (found[kEntropies] * batch.entropy).sum() / share;
  const Tensor clipped =
      (batch.ratio - 1).abs() > clip_.value_or(std::numeric_limits<double>::infinity());
  const Tensor means = at::stack({loss.reshape({}).to(at::kFloat), batch.entropy.mean(),
                                  (log_ratio.expm1() - log_ratio).mean(), batch.ratio.mean(),
                                  entropy_term, clipped.to(at::kFloat).mean()});
  sums.add_(means.to(at::kDouble) * share);
  return found;
}

Metrics TensorLoss::metrics(std::span<const double> sums) {
  return {{"policy_loss", sums[kLoss]},
          {"dist_entropy", sums[kEntropy]},
          {"kl", sums[kKl]},
          {"ratio", sums[kRatio]}};
}

MetricsOfSums TensorLoss::metrics_of() const {
  return [clips = clip_.has_value()](std::span<const double> sums) {
    Metrics result = metrics(sums);
    result.push_back({std::string(kEntropyTermName), sums[kEntropyTerm]});
    if (clips) result.push_back({std::string(kClipFractionName), sums[kClipped]});
    return result;
  };
}

Metrics TensorLoss::as_logged(Metrics metrics) {
  const double entropy_term = find_metric(metrics, kEntropyTermName).value_or(0);
  const bool has_clip_fraction = find_metric(metrics, "clip_fraction").has_value();
  for (Metric& metric : metrics) {
    if (metric.name == "policy_loss") metric.value -= entropy_term;
    if (metric.name == kClipFractionName && !has_clip_fraction) metric.name = "clip_fraction";
  }
  std::erase_if(metrics, [](const Metric& metric) {
    return metric.name == kEntropyTermName || metric.name == kClipFractionName;
  });
  return metrics;
}

}  // namespace harl
