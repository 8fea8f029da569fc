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

/// Gets a loss's sums and its gradient's norm, and returns a number that is finite if the loss is.
using GradientReview = std::function<double(std::span<const double> sums, double norm)>;

/// Doubles on the network's device: its gradient's norm, the index and the value of the first
/// element that is not finite, and then a loss's `sums`, which may be undefined.
at::Tensor inspect_gradient(const Parameters& network, const at::Tensor& sums);

/// Takes those, and returns them for `Optimizer::step`. At the latest when the readings finish,
/// `review` is called; and if the loss or the norm is not finite, a NonFiniteError names
/// the first bad tensor and `owner`, such as "the actor of agent_0".
at::Tensor review_gradient(const Parameters& network, const at::Tensor& inspection,
                           std::string owner, Readings& readings, GradientReview review);

/// The same checks at once, for a loss that is known.
double checked_gradient_norm(const Parameters& network, double loss, const std::string& owner);

/// Gradient clipping and Adam, each one pass over a network's flat weights.
class Optimizer {
 public:
  Optimizer(const Config& config, Parameters& network, double learning_rate);
  ~Optimizer();

  /// Applies the learning rate's schedule.
  void lr_decay(Progress progress);
  /// Moves the weights against the network's gradient, whose norm is the first of these doubles.
  void step(const at::Tensor& gradient_norm);
  void step(double gradient_norm);

  void serialize(const Archive& archive);

  // Released names.
  using Review = GradientReview;
  void step_unseen(const at::Tensor& metrics, std::string owner, Review review);

 private:
  struct Moments;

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
