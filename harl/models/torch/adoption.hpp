// How the parameters of a user's torch::nn::Module come to be in exactly one optimiser.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <ATen/core/Tensor.h>

#include "harl/models/parameters.hpp"

namespace torch::nn {
class Module;
}  // namespace torch::nn

namespace harl {

struct NamedTensor {
  std::string name;
  at::Tensor tensor;
};

/// A module's tensors, each once, as "PREFIX.<its name in the module>".
struct ModuleTensors {
  ModuleTensors(const torch::nn::Module& module, const std::string& prefix);

  std::vector<NamedTensor> trainable;
  /// Buffers, and parameters that do not require a gradient.
  std::vector<NamedTensor> fixed;
};

std::vector<ParameterSlot> slots_for(std::span<const NamedTensor> parameters);

/// While it lasts, some tensors are views of the first slots of one flat buffer, and no other
/// buffer may take them.
class Adoption {
 public:
  /// The buffer takes the tensors' values. If another has one of them, a ConfigError names the
  /// parameter and both owners.
  Adoption(std::vector<NamedTensor> parameters, Parameters& flat, const std::string& owner);
  ~Adoption();
  Adoption(const Adoption&) = delete;
  Adoption& operator=(const Adoption&) = delete;

  const std::vector<NamedTensor>& parameters() const { return parameters_; }

 private:
  std::vector<NamedTensor> parameters_;
};

/// Throws a ConfigError if `result` depends on a tensor that requires a gradient and is not one of
/// `known`. `user`, such as "the loss of agent_0", begins the message.
void require_only_known_leaves(const at::Tensor& result, std::span<const at::Tensor> known,
                               const std::string& user);

}  // namespace harl
