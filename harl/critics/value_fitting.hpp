#pragma once

#include <functional>
#include <optional>

#include <ATen/core/Tensor.h>

#include "harl/critics/critic.hpp"

namespace harl {

/// One update of a critic, but for the steps of the optimiser. While it lasts, the normaliser lives
/// beside the network.
class ValueFitting {
 public:
  ValueFitting(Critic& critic, std::span<const CriticBuffer> buffers);

  /// Adds a minibatch's returns to the normaliser, and gives its loss, which lasts until the next
  /// call. It `repeats` if it has the steps of the one before.
  const Loss& loss_on(const Batch& batch, bool repeats = false);
  /// What logs a minibatch's loss. It may be called after the fitting is over.
  std::function<void(double)> logger() const;
  /// Comes last, and asks for the normaliser and the explained variance.
  void finish();

 private:
  /// The `Totals` of a batch's returns on all the ranks.
  at::Tensor total_returns(const Batch& batch) const;
  void measure_fit();

  Critic& critic_;
  Network& network_;
  std::span<const CriticBuffer> buffers_;
  /// A ValueNorm, a ValueScale and Totals, on the network's device.
  at::Tensor normalizer_;
  at::Tensor scale_;
  at::Tensor totals_;
  std::optional<ValueLoss> standard_;
  std::optional<CustomValueLoss> custom_;
};

}  // namespace harl
