#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "harl/models/network.hpp"

namespace harl {

/// Iteration `iteration` of `iterations`, counted from 1.
struct Progress {
  int64_t iteration = 1;
  int64_t iterations = 1;

  /// 0 in the first iteration, and just short of 1 in the last.
  double fraction() const { return static_cast<double>(iteration - 1) / iterations; }
};

/// The norm of a network's gradient. If it or `loss` is not finite, a NonFiniteError names the
/// first bad tensor and `owner`, such as "the actor of agent_0".
double checked_gradient_norm(const Parameters& network, double loss, const std::string& owner);

/// Gradient clipping and Adam, each one pass over a network's flat weights.
class Optimizer {
 public:
  Optimizer(const Config& config, Parameters& network, double learning_rate);
  ~Optimizer();

  /// Applies the learning rate's schedule.
  void lr_decay(Progress progress);
  /// Moves the weights against the network's gradient, whose norm is given.
  void step(double gradient_norm);

  /// Gets the elements of `metrics` and the gradient's norm, and returns the loss.
  using Review = std::function<double(std::span<const double> metrics, double norm)>;
  /// The same step on a GPU, taken before anything is known of it. When the open `gpu::Readings`
  /// finish, `review` is called and the checks of `checked_gradient_norm` are made.
  void step_unseen(const at::Tensor& metrics, std::string owner, Review review);

  void serialize(const Archive& archive);

 private:
  struct Moments;

  void apply_adam();

  Parameters& network_;
  double initial_rate_;
  double rate_;
  bool decays_;
  double epsilon_;
  double weight_decay_;
  std::optional<double> largest_norm_;
  std::unique_ptr<Moments> moments_;
};

}  // namespace harl
