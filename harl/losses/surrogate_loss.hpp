#pragma once

#include <functional>
#include <optional>
#include <span>

#include "harl/core/util/metrics.hpp"
#include "harl/losses/dual.hpp"
#include "harl/losses/gains.hpp"
#include "harl/models/stochastic_policy.hpp"

namespace harl {

struct SurrogateTerms;

using MetricsOfSums = std::function<Metrics(std::span<const double>)>;
/// A released name.
using FiguresOfSums = MetricsOfSums;

/// What an algorithm wants more of at one step, given the ratio of the new probability of the
/// step's action to the old one. surrogate.hpp makes one of a formula.
class Surrogate {
 public:
  virtual ~Surrogate() = default;

  virtual Dual gain(Dual ratio, Dual advantage) const = 0;
  virtual at::Tensor gain(const at::Tensor& ratio, const at::Tensor& advantage) const = 0;
  /// How far from 1 a ratio must be to be logged as clipped.
  virtual std::optional<double> clip() const = 0;
  /// The same gain, if it is one that a GPU's kernels have.
  virtual std::optional<StandardGain> standard() const { return std::nullopt; }
};

/// How steps and action dimensions count in an actor's update.
class StepRules {
 public:
  StepRules(const Config& config, const ActionHead& head, const Ranks& ranks);

  /// Whether a step is part of the means that the update takes.
  bool counts(std::span<ActorBuffer* const> agents, const Step& step) const {
    return !step.padding &&
           (!uses_active_masks_ || agents[step.track]->active_masks(step.t, step.env) != 0);
  }
  /// The same for each of [steps], as 0 or 1.
  at::Tensor counts(std::span<ActorBuffer* const> agents, std::span<const Step> steps,
                    const at::Tensor& like) const;
  /// Over all the ranks.
  int64_t count(const ActorBatch& sample) const;

  /// The ratio of two probabilities, from the log-probability of each action dimension.
  float ratio(const float* log_probs, std::span<const float> old_log_probs) const;
  /// The same, and its slope in each of `log_probs`.
  float ratio(const float* log_probs, std::span<const float> old_log_probs, float* slopes) const;
  /// [rows] from [rows, dimensions].
  at::Tensor ratio(const at::Tensor& log_ratios) const;

  bool uses_active_masks() const { return uses_active_masks_; }
  bool averages_dimensions() const { return averages_dimensions_; }
  /// Whether a surrogate takes each dimension's ratio apart. `ratio` is then the whole action's.
  bool sums_gains() const { return sums_gains_; }

 private:
  const Ranks& ranks_;
  bool uses_active_masks_;
  bool averages_dimensions_;
  bool sums_gains_;
};

/// What some agents' rollouts hold for some steps, as [steps, width] on the device of `like`.
struct StoredSteps {
  at::Tensor rows(StepArray<float> ActorBuffer::* array) const;
  at::Tensor actions() const;

  std::span<ActorBuffer* const> agents;
  std::span<const Step> steps;
  const at::Tensor& like;
};

/// [steps, mask width] of bool; undefined for agents without action masks.
at::Tensor gather_available(std::span<ActorBuffer* const> agents, std::span<const Step> steps,
                            const at::Tensor& like);

/// -mean(factor * gain(ratio, advantage)) - entropy_coef * mean(entropy), over the steps that
/// count.
class SurrogateLoss : public Loss {
 public:
  SurrogateLoss(const StochasticPolicy& policy, const StepRules& rules, const ActorBatch& sample,
                const Surrogate& surrogate, double entropy_coef);

  /// Whether any step counts. If none does, there is nothing to learn from.
  bool has_steps() const { return count_ > 0; }

  int figure_count() const override;
  void differentiate(std::span<const Step> steps, ConstMatrix outputs, Matrix gradient,
                     std::span<double> sums) const override;
  at::Tensor evaluate(std::span<const Step> steps, const at::Tensor& outputs,
                      const at::Tensor& sums) const override;
  bool has_kernel() const override;
  void launch(GpuPass& pass) const override;

  /// `policy_loss` (without the entropy term), `dist_entropy`, `kl`, `ratio` (over all steps) and,
  /// if the surrogate clips, `clip_fraction`. The KL is estimated as mean(r - 1 - log r), from the
  /// ratio r of the whole action.
  Metrics metrics(std::span<const double> sums) const { return metrics_of()(sums); }
  /// The same as a function, which may outlive the loss.
  MetricsOfSums metrics_of() const;

  // Released names.
  Metrics figures(std::span<const double> sums) const { return metrics(sums); }
  MetricsOfSums figures_of() const { return metrics_of(); }

 private:
  SurrogateTerms terms() const;

  const StochasticPolicy& policy_;
  const StepRules& rules_;
  std::span<ActorBuffer* const> agents_;
  const Surrogate& surrogate_;
  float clip_;
  float entropy_coef_;
  int64_t count_;
};

}  // namespace harl
