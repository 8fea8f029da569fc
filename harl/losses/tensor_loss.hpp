#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harl/agents/own_modules.hpp"
#include "harl/losses/kept_steps.hpp"
#include "harl/losses/surrogate_loss.hpp"

namespace harl {

struct ActorSteps;

/// Returns a scalar to minimise, which should be a mean over the steps.
using LossFunction = FunctionRef<at::Tensor(const ActorSteps&)>;

/// A loss that a user writes in LibTorch, on a whole minibatch. On the fused path autograd goes
/// only from the loss to the log-probabilities and entropies, and the fused passes do the rest.
class TensorLoss : public Loss {
 public:
  /// `clip` is how far from 1 a ratio must be to be logged as clipped.
  TensorLoss(const StochasticPolicy& policy, const StepRules& rules, const ActorBatch& sample,
             LossFunction function, OwnModules& modules, std::string owner,
             std::optional<double> clip = std::nullopt);

  /// Whether any step counts. If none does, there is nothing to learn from.
  bool has_steps() const { return count_ > 0; }

  int figure_count() const override { return kSumCount; }
  bool needs_whole_batch() const override { return true; }
  void differentiate(std::span<const Step> steps, ConstMatrix outputs, Matrix gradient,
                     std::span<double> sums) const override;
  at::Tensor evaluate(std::span<const Step> steps, const at::Tensor& outputs,
                      const at::Tensor& sums) const override;

  /// `policy_loss`, which is the whole loss, and `dist_entropy`, `kl` and `ratio`.
  static Metrics metrics(std::span<const double> sums);
  /// Those and what `as_logged` needs, as a function that may outlive the loss.
  MetricsOfSums metrics_of() const;
  /// An actor's metrics in the meanings that they have for every algorithm: `policy_loss` without
  /// the entropy term, and a `clip_fraction` unless the actor gives its own. It leaves those of any
  /// other loss as they are.
  static Metrics as_logged(Metrics metrics);
  /// A released name.
  static Metrics figures(std::span<const double> sums) { return metrics(sums); }

 private:
  enum Sum : int { kLoss, kEntropy, kKl, kRatio, kEntropyTerm, kClipped, kSumCount };
  /// Indices of what the loss is differentiated with respect to.
  enum Leaf : int { kLogProbs, kEntropies, kOutputs };

  KeptSteps counted(std::span<const Step> steps) const;
  /// Calls `visit(i, distribution)` on the pool, for row i of `outputs`.
  void for_each_distribution(std::span<const Step> steps, ConstMatrix outputs,
                             FunctionRef<void(int, const float*)> visit) const;
  /// Runs the user's function, and returns the gradient of each leaf.
  std::vector<at::Tensor> slopes(std::span<const Step> steps, const std::vector<at::Tensor>& values,
                                 const at::Tensor& sums) const;

  const StochasticPolicy& policy_;
  const StepRules& rules_;
  std::span<ActorBuffer* const> agents_;
  LossFunction function_;
  OwnModules& modules_;
  std::string owner_;
  std::optional<double> clip_;
  int64_t count_;
};

}  // namespace harl
