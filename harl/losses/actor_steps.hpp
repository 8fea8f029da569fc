#pragma once

#include <span>

#include <ATen/core/Tensor.h>

#include "harl/buffers/rollout.hpp"
#include "harl/core/util/function_ref.hpp"

namespace harl {

class ActionHead;

/// What a custom loss is made of: the n steps of a minibatch that count, in no useful order.
/// Padding is left out, and so are dead agents' steps with `use_policy_active_masks`.
struct ActorSteps {
  // These four have gradients.

  /// [n]: the action's probability now, over that when it was taken.
  at::Tensor ratio;
  /// [n]: of the whole action.
  at::Tensor log_probs;
  /// [n]
  at::Tensor entropy;
  /// [n, width]: the network's outputs. Logits before masking, or a Box's means, before any
  /// `action_scaling`, and then its raw log_std.
  at::Tensor outputs;

  /// [n]
  at::Tensor old_log_probs;
  /// [n], standardised.
  at::Tensor advantages;
  /// [n]: the product of the ratios of the agents updated earlier; 1 if agents update together.
  at::Tensor factor;

  /// [n, values], as the environment gave them.
  at::Tensor observations() const;
  /// [n, action width]
  at::Tensor actions() const;
  /// [n, mask width] of bool; undefined for an agent without action masks.
  at::Tensor available_actions() const;

  // These two need `keep_old_distribution()` in the actor's constructor.

  /// [n, width]: `outputs` as they were when the actions were taken.
  at::Tensor old_outputs() const;
  /// [n]: the exact KL(old || new) of each step. It has a gradient.
  at::Tensor kl() const;

  /// Row i is step `steps[i].t` of environment `steps[i].env` in `*agents[steps[i].track]`.
  std::span<const Step> steps;
  std::span<ActorBuffer* const> agents;
  const ActionHead* head = nullptr;
};

}  // namespace harl
