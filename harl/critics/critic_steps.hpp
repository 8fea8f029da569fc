// What a replaced critic's loss and a replaced advantage formula are given.
#pragma once

#include <ATen/core/Tensor.h>

#include "harl/critics/custom_critic.hpp"

namespace harl {

/// The n steps of a critic's minibatch, each as [n]. They are in the network's own scale, which
/// with `use_valuenorm` is that of standardised returns.
struct CriticSteps {
  /// It has a gradient.
  at::Tensor values;
  /// The values before this update.
  at::Tensor old_values;
  at::Tensor returns;
};

/// One series of values over T steps of N environments, each as [T, N] in the scale of the rewards.
struct ValueSeries {
  at::Tensor rewards;
  /// 0 without a critic.
  at::Tensor values;
  /// The value of what follows the step: 0 after a real ending, and at a time limit that of the
  /// episode's final state.
  at::Tensor next_values;
  /// 0 where the step is its episode's last, and otherwise 1.
  at::Tensor continues;
  double gamma;
  /// 1 without `use_gae`.
  double gae_lambda;
};

/// Both are [T, N].
struct Estimates {
  at::Tensor advantages;
  /// What the critic is fitted to. If it is left out, the advantages plus the values.
  at::Tensor returns{};
};

}  // namespace harl
