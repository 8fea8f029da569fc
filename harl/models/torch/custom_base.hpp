#pragma once

#include <memory>
#include <optional>

#include "harl/core/util/random.hpp"
#include "harl/models/custom_network.hpp"
#include "harl/models/torch/adoption.hpp"
#include "harl/models/torch/standard_module.hpp"

namespace harl {

/// A user's module, checked and fitted to a network's tiles and flat weights.
class CustomBase {
 public:
  /// The module that the config names for this role, or null for the standard layers. One that does
  /// not run on the input is a ConfigError.
  static std::unique_ptr<CustomBase> make(const NetworkSetup& setup, RandomStream random);

  CustomBase(const NetworkKind& kind, const NetworkSetup& setup);

  const BaseLayout& layout() const { return layout_; }
  /// Whether training changes its buffers or draws random numbers, so that tiles must take turns.
  bool has_side_effects() const { return has_side_effects_; }

  /// Moves its parameters into the first slots of a network's, and the rest to that device.
  void join(Parameters& network);
  const std::vector<NamedTensor>& parameters() const { return tensors_.trainable; }

  void set_training(bool training) const;
  /// The features, and the state after each step. It reads the first columns of `rnn_states`.
  ModuleOutput forward(const ModuleInput& input) const;

  /// What it has besides its parameters.
  void serialize(const Archive& archive) const;

 private:
  /// Gives a new module these weights, and throws a ConfigError if it then differs from this one.
  void require_loadable_into(const CustomBase& other) const;
  /// Runs it on made-up rows, and checks what it gives.
  at::Tensor probe() const;
  NetworkInput input_of(const at::Tensor& values, const at::Tensor& pixels) const;

  std::string description_;
  std::string owner_;
  InputSpec input_;
  NetworkModule module_;
  ModuleTensors tensors_;
  BaseLayout layout_;
  bool has_side_effects_;
  std::optional<Adoption> adoption_;
};

}  // namespace harl
