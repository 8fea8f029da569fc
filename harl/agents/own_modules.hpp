#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "harl/models/optimizer.hpp"

namespace torch::nn {
class Module;
}  // namespace torch::nn

namespace harl {

/// The modules and parameters that an agent or a callback trains itself, beside the networks of the
/// run. They move to the run's device and go into its checkpoints. Add them, and their optimisers,
/// in the constructor: every parameter must then be in exactly one optimiser.
class OwnModules {
 public:
  /// `owner` names it in errors, as "the callback curiosity".
  OwnModules(const Config& config, Compute& compute, std::string owner);
  ~OwnModules();
  OwnModules(const OwnModules&) = delete;
  OwnModules& operator=(const OwnModules&) = delete;

  /// Takes a holder, such as torch::nn::Sequential, and returns it.
  template <class Holder>
  Holder add(const std::string& name, Holder module) {
    add_module(name, module.ptr());
    return module;
  }
  /// Returns a parameter that starts at `value`.
  at::Tensor add_parameter(const std::string& name, const at::Tensor& value);

  /// Adam for some of the parameters, with the config's clipping, epsilon, weight decay and
  /// schedule.
  void add_optimizer(const std::string& name, const std::vector<at::Tensor>& parameters,
                     double learning_rate);

  /// One step down a scalar loss, by each optimiser whose parameters it depends on. With several
  /// ranks, all must call it, and it follows their mean gradient.
  void minimize(const at::Tensor& loss);

  // The rest is for the framework.

  /// A parameter in no optimiser is a ConfigError that names it.
  void check() const;
  /// Keeps the gradient of the own parameters for `step`, and returns that of each of `inputs`,
  /// undefined where the loss does not depend on it.
  std::vector<at::Tensor> differentiate(const at::Tensor& loss, std::span<const at::Tensor> inputs);
  /// Follows the kept gradient, summed over the ranks, or with `apply` false only forgets it.
  void step(bool apply = true);
  void lr_decay(Progress progress);
  void serialize(const Archive& archive);

 private:
  struct State;

  void add_module(const std::string& name, const std::shared_ptr<torch::nn::Module>& module);

  std::unique_ptr<State> state_;
};

/// Throws a ConfigError unless `loss` is a tensor of one element that has a gradient.
void require_scalar_loss(const at::Tensor& loss, const std::string& owner);

}  // namespace harl
