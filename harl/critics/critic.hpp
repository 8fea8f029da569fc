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
  /// `loss`, unless it is empty, takes the place of the standard one.
  Critic(const NetworkSetup& setup, Compute& compute, RandomStream random, CriticLoss loss);

  /// On the last output of a team's network, whose actor trains it through a `ValueFitting`.
  Critic(const Config& config, std::string owner, Network& shared, CriticLoss loss);

  Network& network() const { return *network_; }
  bool owns_network() const { return own_network_ != nullptr; }
  /// Null without `use_valuenorm`.
  ValueNorm* normalizer() { return normalizer_ ? &*normalizer_ : nullptr; }
  Optimizer& optimizer() { return optimizer_.value(); }
  ValueScale scale() const { return normalizer_ ? normalizer_->scale() : ValueScale(); }

  /// Fills `value_preds` and `rnn_states`, for whole rollouts in one batch.
  void compute_values(std::span<CriticBuffer> buffers) const;
  /// Fills `final_value_preds`, with the memory that each cut episode had. Call it after the above.
  void compute_final_values(std::span<CriticBuffer> buffers) const;

  /// Fits the values to the returns.
  void train(std::span<CriticBuffer> buffers, RandomStream& random);
  /// The last update's `value_loss`, `critic_grad_norm` and `explained_variance`, which is that of
  /// the values before it. They are whole once the run's readings have finished.
  const Metrics& metrics() const { return metrics_.mean(); }

 private:
  friend class ValueFitting;

  void read_rules(const Config& config);
  void predict(const Batch& batch, bool store_states, std::span<CriticBuffer> buffers,
               StepArray<float> CriticBuffer::* values) const;

  std::string owner_;
  std::unique_ptr<Network> own_network_;
  Network* network_;
  std::optional<Optimizer> optimizer_;
  std::optional<ValueNorm> normalizer_;
  ValueLossRules rules_{};
  CriticLoss custom_loss_;
  int epochs_ = 0;
  int minibatches_ = 0;
  MeanOfMetrics metrics_;
};

}  // namespace harl
