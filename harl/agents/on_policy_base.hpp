#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "harl/agents/actor.hpp"
#include "harl/losses/tensor_loss.hpp"

namespace harl {

class ValueFitting;

/// The options of an actor that Adam trains. Its algorithm lists them.
const OptionGroup* gradient_step_options();

/// What an actor is made from. LibTorch's generator is seeded for it.
struct ActorSetup {
  const Config& config;
  /// The first of the agents that it acts for.
  const AgentSpec& agent;
  /// The number of agents in the task.
  int agent_count;
  Compute& compute;
  RandomStream random;
};

/// The policy and optimiser of one agent, or of several that share them. An algorithm derives from
/// it and writes `update`.
class OnPolicyBase : public Actor {
 public:
  /// Gets a step, its action's log-probabilities and its entropy, from several threads at once.
  using Evaluation = FunctionRef<void(const Step&, std::span<const float>, float)>;

  ~OnPolicyBase() override;

  const StochasticPolicy& policy() const { return policy_; }
  const StepRules& rules() const { return rules_; }

  ActorWidths widths() const override;
  void act(ActorBuffer& agent, int t, Range envs, std::span<RandomStream> random,
           bool deterministic) const override;

  /// Replays stored steps and actions under the present weights, from the host's arrays.
  void evaluate_actions(const ActorBatch& sample, Evaluation visit) const;

  /// The log-probabilities of an agent's whole rollout, replayed from its first recurrent state.
  StepArray<float> replay_log_probs(ActorBuffer& agent) const;
  /// The same into `all`, which lives where the rollout does.
  void replay_log_probs(ActorBuffer& agent, StepArray<float>& all) const;

  /// Improves the policy on one minibatch. Returns the metrics to log, or none if no step counted.
  virtual Metrics update(const ActorBatch& sample) = 0;

  /// Calls `update` on every minibatch of every epoch of the agents' rollouts, whose advantages and
  /// factors are ready. Returns the mean metrics.
  virtual Metrics train(std::span<ActorBuffer* const> agents, RandomStream& random);

  /// For the framework. While it has a place for them, `ascend` and `descend` do not wait for their
  /// metrics. Those that have not arrived are not returned, and go there when they do.
  void send_late_metrics_to(MeanOfMetrics* place) { late_metrics_ = place; }
  /// A released name.
  void put_off_figures(MeanOfMetrics* place) { late_metrics_ = place; }

  /// For the framework. While it has this, `ascend` and `descend` also fit the values that a team's
  /// network gives.
  void fit_values_with(ValueFitting* fitting) { value_fitting_ = fitting; }

  /// Applies the schedules of the learning rate and the entropy coefficient.
  virtual void lr_decay(Progress progress);

  /// Called before and after each iteration's updates.
  virtual void prep_training() {}
  virtual void prep_rollout() {}

  /// What it trains besides the policy.
  OwnModules& modules() { return modules_; }

  /// What training needs beyond the policy's weights.
  void serialize_training(const Archive& archive);

 protected:
  /// An actor that Adam trains, for `epochs` epochs an iteration.
  OnPolicyBase(const ActorSetup& setup, int epochs);
  /// An actor that moves its weights itself, on one batch of all steps.
  explicit OnPolicyBase(const ActorSetup& setup);

  /// Sets the network's gradient to that of the SurrogateLoss. Returns the loss's metrics and
  /// `actor_grad_norm`, or none if no step counts.
  Metrics differentiate(const ActorBatch& sample, const Surrogate& surrogate, double entropy_coef);

  /// One step of Adam up the surrogate and the entropy bonus.
  Metrics ascend(const ActorBatch& sample, const Surrogate& surrogate);

  /// One step of Adam down a loss in LibTorch, for the policy and for those of `modules()` that the
  /// loss uses. Returns the TensorLoss's metrics and `actor_grad_norm`, or none if no step counts.
  Metrics descend(const ActorBatch& sample, LossFunction loss);

  /// Call it in the constructor if the loss reads `ActorSteps::kl` or `old_outputs`.
  void keep_old_distribution() { keeps_old_distribution_ = true; }

  /// `entropy_coef`, on its schedule. `ascend` applies it; a loss for `descend` does so itself.
  double entropy_coef() const;

  /// Lists what a derived class must have back after a resume, besides its modules.
  virtual void serialize(const Archive& /*archive*/) {}

 private:
  struct GradientSteps;

  GradientSteps& gradient_steps() const;
  /// Sets the network's gradient and `norm`, and returns the metrics if they have arrived. With
  /// `waits` they have.
  Metrics measure(const ActorBatch& sample, const Loss& loss, MetricsOfSums metrics_of, bool waits,
                  at::Tensor& norm);
  /// One step down a loss that has steps, unless its KL has passed `target_kl`.
  Metrics follow(const ActorBatch& sample, const Loss& loss, MetricsOfSums metrics_of);

  StochasticPolicy policy_;
  StepRules rules_;
  OwnModules modules_;
  int epochs_ = 1;
  int minibatches_ = 1;
  bool kl_target_reached_ = false;
  bool keeps_old_distribution_ = false;
  MeanOfMetrics* late_metrics_ = nullptr;
  ValueFitting* value_fitting_ = nullptr;
  std::unique_ptr<GradientSteps> gradient_steps_;
};

}  // namespace harl
