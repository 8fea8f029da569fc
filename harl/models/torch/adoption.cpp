#include "harl/models/torch/adoption.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include <torch/csrc/autograd/functions/accumulate_grad.h>
#include <torch/nn/module.h>

#include "harl/core/system/installation.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

struct Owner {
  std::string parameter;
  std::string optimizer;
};

/// The owner of every adopted tensor in the process.
struct Owners {
  std::mutex mutex;
  std::map<const c10::TensorImpl*, Owner> of_tensor;
};

Owners& owners() {
  static Owners all;
  return all;
}

std::string describe_stray(const at::Tensor& leaf, const std::string& operation) {
  const std::scoped_lock lock(owners().mutex);
  const auto found = owners().of_tensor.find(leaf.unsafeGetTensorImpl());
  if (found != owners().of_tensor.end()) {
    return text("the parameter {}, which is in the optimiser of {}; detach what comes from it",
                found->second.parameter, found->second.optimizer);
  }
  const std::vector<int> shape(leaf.sizes().begin(), leaf.sizes().end());
  return text(
      "a parameter that is in no optimiser: the unregistered tensor of shape {} that goes into {}. "
      "Register it, or the module that has it, with register_parameter, register_module or "
      "modules().add; or if it is one of a loss's ActorSteps, detach it{}",
      list_text(shape), operation,
      host_program().command.empty()
          ? ""
          : ". In Python, give it to the agent's self.learn, or use it under torch.no_grad()");
}

/// "AddmmBackward0" as "Addmm".
std::string operation_of(const torch::autograd::Node& node) {
  const std::string name = node.name();
  return name.substr(0, name.rfind("Backward"));
}

}  // namespace

ModuleTensors::ModuleTensors(const torch::nn::Module& module, const std::string& prefix) {
  std::set<const c10::TensorImpl*> seen;  // Tied weights have two names.
  for (const auto& tensors : {module.named_parameters(), module.named_buffers()}) {
    for (const auto& item : tensors) {
      const at::Tensor& tensor = item.value();
      if (!tensor.defined() || !seen.insert(tensor.unsafeGetTensorImpl()).second) continue;
      (tensor.requires_grad() ? trainable : fixed).push_back({prefix + "." + item.key(), tensor});
    }
  }
}

std::vector<ParameterSlot> slots_for(std::span<const NamedTensor> parameters) {
  std::vector<ParameterSlot> slots;
  for (const auto& [name, tensor] : parameters) {
    if (tensor.scalar_type() != at::kFloat) {
      throw ConfigError(text("the parameter {} is {}; parameters must be Float", name,
                             c10::toString(tensor.scalar_type())));
    }
    add_slot(slots, name, tensor.sizes().vec());
  }
  return slots;
}

Adoption::Adoption(std::vector<NamedTensor> parameters, Parameters& flat, const std::string& owner)
    : parameters_(std::move(parameters)) {
  const std::scoped_lock lock(owners().mutex);
  for (const auto& [name, tensor] : parameters_) {
    const auto found = owners().of_tensor.find(tensor.unsafeGetTensorImpl());
    if (found == owners().of_tensor.end()) continue;
    throw ConfigError(text("the parameter {} is in two optimisers: that of {} and that of {}", name,
                           found->second.optimizer, owner));
  }
  for (size_t index = 0; index < parameters_.size(); ++index) {
    const auto& [name, tensor] = parameters_[index];
    tensor.set_data(Parameters::view(flat.weights(), flat.slots()[index]).copy_(tensor.detach()));
    owners().of_tensor[tensor.unsafeGetTensorImpl()] = {name, owner};
  }
}

Adoption::~Adoption() {
  const std::scoped_lock lock(owners().mutex);
  for (const NamedTensor& parameter : parameters_) {
    owners().of_tensor.erase(parameter.tensor.unsafeGetTensorImpl());
  }
}

void require_only_known_leaves(const at::Tensor& result, std::span<const at::Tensor> known,
                               const std::string& user) {
  using torch::autograd::Node;
  std::vector<const Node*> pending;
  std::set<const Node*> seen;
  if (result.grad_fn()) pending.push_back(result.grad_fn().get());
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    for (const torch::autograd::Edge& edge : node->next_edges()) {
      const Node* next = edge.function.get();
      if (next == nullptr || !seen.insert(next).second) continue;
      pending.push_back(next);
      const auto* leaf = dynamic_cast<const torch::autograd::AccumulateGrad*>(next);
      const auto is_leaf = [&](const at::Tensor& tensor) { return tensor.is_same(leaf->variable); };
      if (leaf == nullptr || std::ranges::any_of(known, is_leaf)) continue;
      throw ConfigError(
          text("{} uses {}", user, describe_stray(leaf->variable, operation_of(*node))));
    }
  }
}

}  // namespace harl
