#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "harl/core/util/metrics.hpp"
#include "harl/critics/value_norm.hpp"
#include "harl/losses/value_loss.hpp"
#include "harl/models/optimizer.hpp"

namespace harl {

/// A value network with its normaliser and optimiser. It serves one series of values or several.
class Critic {
 public:
  Critic(const NetworkSetup& setup, Compute& compute, RandomStream random);

  Network& network() const { return *network_; }
  /// Null without `use_valuenorm`.
  ValueNorm* normalizer() { return normalizer_ ? &*normalizer_ : nullptr; }
  Optimizer& optimizer() { return optimizer_; }
  ValueScale scale() const { return normalizer_ ? normalizer_->scale() : ValueScale(); }

  /// Fills `value_preds` and `rnn_states`, for whole rollouts in one batch.
  void compute_values(std::span<CriticBuffer> buffers) const;
  /// Fills `final_value_preds`, with the memory that each cut episode had. Call it after the above.
  void compute_final_values(std::span<CriticBuffer> buffers) const;

  /// Fits the values to the returns.
  void train(std::span<CriticBuffer> buffers, RandomStream& random);
  /// The last update's `value_loss`, `critic_grad_norm` and `explained_variance`, which is that of
  /// the values before it. On a GPU they arrive when the open `gpu::Readings` finish.
  const Metrics& metrics() const { return metrics_.mean(); }

 private:
  /// Calls its argument on each minibatch of each epoch.
  using Minibatches = FunctionRef<void(FunctionRef<void(const Batch&)>)>;

  void predict(const Batch& batch, bool store_states, std::span<CriticBuffer> buffers,
               StepArray<float> CriticBuffer::* values) const;
  void update(std::span<const CriticBuffer> buffers, const Batch& batch);
  void record_step(double loss, double gradient_norm);
  void record_fit(double variance_of_returns, double variance_of_advantages);

  void predict_on_gpu(const Batch& batch, bool store_states, std::span<CriticBuffer> buffers,
                      StepArray<float> CriticBuffer::* values) const;
  static void copy_final_states_on_gpu(std::span<CriticBuffer> buffers, std::span<const Step> ends,
                                       std::span<const Sequence> finals);
  void train_on_gpu(std::span<const CriticBuffer> buffers, Minibatches minibatches);

  std::string owner_;
  std::unique_ptr<Network> network_;
  Optimizer optimizer_;
  std::optional<ValueNorm> normalizer_;
  ValueLossRules rules_;
  int epochs_;
  int minibatches_;
  MeanOfMetrics metrics_;
};

}  // namespace harl
