#include "harl/agents/own_modules.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include <ATen/TensorOperators.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/nn/module.h>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "harl/models/torch/adoption.hpp"

namespace harl {
namespace {

using at::Tensor;

struct OptimizedGroup {
  OptimizedGroup(std::string group_name, const std::vector<NamedTensor>& members,
                 const Config& config, const Compute& compute, const std::string& owner,
                 double learning_rate)
      : name(std::move(group_name)),
        description(text("{} in {}", in_quotes(name), owner)),
        flat(slots_for(members), compute.device),
        adoption(members, flat, description),
        optimizer(config, flat, learning_rate) {}

  std::string name;
  std::string description;
  Parameters flat;
  Adoption adoption;
  Optimizer optimizer;
  bool has_gradient = false;
};

const NamedTensor* find_tensor(std::span<const NamedTensor> all, const Tensor& tensor) {
  const auto found = std::ranges::find_if(
      all, [&](const NamedTensor& other) { return other.tensor.is_same(tensor); });
  return found == all.end() ? nullptr : &*found;
}

}  // namespace

struct OwnModules::State {
  void require_new(const std::string& name) const {
    if (!modules.contains(name) &&
        std::ranges::find(loose, name, &NamedTensor::name) == loose.end()) {
      return;
    }
    throw ConfigError(text("{} has two modules or parameters named {}", owner, in_quotes(name)));
  }

  std::vector<NamedTensor> tensors(std::vector<NamedTensor> ModuleTensors::* kind) const {
    std::vector<NamedTensor> all;
    if (kind == &ModuleTensors::trainable) all = loose;
    for (const auto& [name, module] : modules) {
      std::ranges::copy(ModuleTensors(*module, name).*kind, std::back_inserter(all));
    }
    return all;
  }

  Config config;
  Compute& compute;
  std::string owner;
  std::map<std::string, std::shared_ptr<torch::nn::Module>> modules;
  std::vector<NamedTensor> loose;
  std::deque<OptimizedGroup> groups;
};

OwnModules::OwnModules(const Config& config, Compute& compute, std::string owner)
    : state_(std::make_unique<State>(config, compute, std::move(owner))) {}

OwnModules::~OwnModules() = default;

void OwnModules::add_module(const std::string& name,
                            const std::shared_ptr<torch::nn::Module>& module) {
  state_->require_new(name);
  module->to(at::Device(state_->compute.device));
  state_->modules[name] = module;
}

Tensor OwnModules::add_parameter(const std::string& name, const Tensor& value) {
  state_->require_new(name);
  const Tensor own = value.detach().to(at::Device(state_->compute.device), at::kFloat).clone();
  return state_->loose.emplace_back(name, own.requires_grad_()).tensor;
}

void OwnModules::add_optimizer(const std::string& name, const std::vector<Tensor>& parameters,
                               double learning_rate) {
  const auto refuse = [&](std::string_view reason) {
    throw ConfigError(text("the optimiser {} in {} {}", in_quotes(name), state_->owner, reason));
  };
  if (std::ranges::count(state_->groups, name, &OptimizedGroup::name) > 0) refuse("is added twice");
  const std::vector<NamedTensor> known = state_->tensors(&ModuleTensors::trainable);
  std::vector<NamedTensor> members;
  for (const Tensor& parameter : parameters) {
    if (!parameter.requires_grad() || find_tensor(members, parameter)) continue;
    const NamedTensor* named = find_tensor(known, parameter);
    if (named == nullptr) refuse("has a parameter of no module that was added; call add first");
    members.push_back(*named);
  }
  if (members.empty()) refuse("has no parameters to train");
  state_->groups.emplace_back(name, members, state_->config, state_->compute, state_->owner,
                              learning_rate);
}

void OwnModules::check() const {
  for (const auto& [name, tensor] : state_->tensors(&ModuleTensors::trainable)) {
    const auto holds = [&](const OptimizedGroup& group) {
      return find_tensor(group.adoption.parameters(), tensor) != nullptr;
    };
    if (std::ranges::any_of(state_->groups, holds)) continue;
    throw ConfigError(
        text("the parameter {} of {} is in no optimiser; pass it to add_optimizer, or fix it with "
             "requires_grad_(false)",
             name, state_->owner));
  }
}

void OwnModules::minimize(const Tensor& loss) {
  require_scalar_loss(loss, state_->owner);
  differentiate(loss / state_->compute.ranks.size(), {});
  step();
}

std::vector<Tensor> OwnModules::differentiate(const Tensor& loss, std::span<const Tensor> inputs) {
  std::vector<Tensor> leaves(inputs.begin(), inputs.end());
  for (const OptimizedGroup& group : state_->groups) {
    for (const NamedTensor& member : group.adoption.parameters()) leaves.push_back(member.tensor);
  }
  require_only_known_leaves(loss, leaves, "the loss of " + state_->owner);
  std::vector<Tensor> slopes = torch::autograd::grad({loss}, leaves, {}, false, false, true);
  auto slope = slopes.begin() + std::ssize(inputs);
  for (OptimizedGroup& group : state_->groups) {
    for (const ParameterSlot& slot : group.flat.slots()) {
      const Tensor& own = *slope++;
      if (own.defined()) Parameters::view(group.flat.gradient(), slot).add_(own);
      group.has_gradient |= own.defined();
    }
  }
  slopes.resize(inputs.size());
  return slopes;
}

void OwnModules::step(bool apply) {
  const Ranks& ranks = state_->compute.ranks;
  for (OptimizedGroup& group : state_->groups) {
    if (ranks.sum(std::exchange(group.has_gradient, false) ? 1 : 0) == 0) continue;
    if (apply) {
      sum_over_ranks(group.flat.gradient(), ranks);
      group.optimizer.step(review_gradient(
          group.flat, inspect_gradient(group.flat, {}), group.description, state_->compute.readings,
          [](std::span<const double> /*sums*/, double /*norm*/) { return 0; }));
    }
    group.flat.gradient().zero_();
  }
}

void OwnModules::lr_decay(Progress progress) {
  for (OptimizedGroup& group : state_->groups) group.optimizer.lr_decay(progress);
}

void OwnModules::serialize(const Archive& archive) {
  for (const auto kind : {&ModuleTensors::trainable, &ModuleTensors::fixed}) {
    for (const auto& [name, tensor] : state_->tensors(kind)) {
      serialize_tensor(archive.scope("modules"), name, tensor);
    }
  }
  for (OptimizedGroup& group : state_->groups) {
    group.optimizer.serialize(archive.scope("optimizers." + group.name));
  }
}

void require_scalar_loss(const Tensor& loss, const std::string& owner) {
  if (!loss.defined() || loss.numel() != 1) {
    throw ConfigError(text("the loss of {} has {} elements; it must have one, such as their mean",
                           owner, loss.defined() ? loss.numel() : 0));
  }
  if (!loss.requires_grad()) {
    throw ConfigError(text("the loss of {} depends on no parameter; is it detached?", owner));
  }
}

}  // namespace harl
