#include "harl/models/torch/custom_base.hpp"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/linspace.h>
#include <ATen/ops/zeros.h>
#include <torch/nn/module.h>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/users_code.hpp"
#include "harl/device/compute.hpp"

namespace harl {
namespace {

using at::Tensor;

/// No usual width, so that a module that mixes up rows and columns is found out.
constexpr int kProbeRows = 7;

std::string shape_of(const Tensor& tensor) {
  if (!tensor.defined()) return "nothing";
  return text("{} of {}", list_text(std::vector<int>(tensor.sizes().begin(), tensor.sizes().end())),
              c10::toString(tensor.scalar_type()));
}

Tensor ramp(int64_t width) {
  return at::linspace(0, 1, kProbeRows * width).view({kProbeRows, width});
}

bool is_matrix_of_rows(const Tensor& tensor) {
  return tensor.defined() && tensor.dim() == 2 && tensor.size(0) == kProbeRows &&
         tensor.size(1) > 0 && tensor.scalar_type() == at::kFloat;
}

}  // namespace

Tensor NetworkModule::only_tensor(const NetworkInput& input) {
  if (input.images.empty()) return input.values;
  if (input.images.size() == 1 && input.values.size(1) == 0) return input.images[0];
  throw ConfigError("its forward takes one tensor, but there are several; take a NetworkInput");
}

std::unique_ptr<CustomBase> CustomBase::make(const NetworkSetup& setup, RandomStream random) {
  const NetworkKind* named = network_kind(setup.config, setup.role);
  if (named == nullptr || named->layers) return nullptr;
  const NetworkKind& kind = *named;
  return call_users_code("network", kind.name, [&] {
    seed_torch(random.bits());
    auto base = std::make_unique<CustomBase>(kind, setup);
    seed_torch(random.bits());
    base->require_loadable_into(CustomBase(kind, setup));
    return base;
  });
}

void CustomBase::require_loadable_into(const CustomBase& other) const {
  for (const auto kind : {&ModuleTensors::trainable, &ModuleTensors::fixed}) {
    const std::vector<NamedTensor>& targets = other.tensors_.*kind;
    for (size_t index = 0; index < std::min(targets.size(), (tensors_.*kind).size()); ++index) {
      targets[index].tensor.detach().copy_((tensors_.*kind)[index].tensor.detach());
    }
  }
  if (probe().allclose(other.probe(), 1e-4, 1e-6, /*equal_nan=*/true)) return;
  throw ConfigError(
      text("{} computes something else once its weights are loaded into a new module; register "
           "its random constants with register_buffer, and draw nothing in eval mode",
           description_));
}

CustomBase::CustomBase(const NetworkKind& kind, const NetworkSetup& setup)
    : description_(text("the network {} in {}", kind.name, setup.owner)),
      owner_(setup.owner),
      input_(setup.input),
      module_(kind.make(setup)),
      tensors_(module_.module(), "base"),
      layout_{.name = kind.name,
              .parameters = slots_for(tensors_.trainable),
              .state_width = module_.state_width()},
      has_side_effects_(!module_.module().buffers().empty()) {
  module_.module().to(at::Device(at::kCPU));
  set_training(false);
  const Tensor features = probe();
  layout_.feature_width = static_cast<int>(features.size(1));
  std::vector<Tensor> known;
  for (const NamedTensor& parameter : parameters()) known.push_back(parameter.tensor);
  require_only_known_leaves(features, known, description_);
  if (has_side_effects_) return;

  const Tensor generator_state = at::detail::getDefaultCPUGenerator().get_state();
  set_training(true);
  probe();
  set_training(false);
  has_side_effects_ = !generator_state.equal(at::detail::getDefaultCPUGenerator().get_state());
}

Tensor CustomBase::probe() const {
  const c10::AutoGradMode with_gradients(true);
  NetworkInput input =
      input_of(ramp(input_.width()), (255 * ramp(input_.observation.pixel_count())).to(at::kByte));
  if (layout_.state_width > 0) input.state = at::zeros({kProbeRows, layout_.state_width});
  const auto refuse = [&](std::string_view reason) {
    throw ConfigError(text("{} does not run on {} rows of {}, {} values wide: {}", description_,
                           kProbeRows, input_.observation.describe(), input_.width(), reason));
  };
  Tensor features;
  Tensor state;
  try {
    std::tie(features, state) = module_.forward(input);
  } catch (const c10::Error& error) {
    refuse(error.what_without_backtrace());
  } catch (const ConfigError& error) {
    refuse(error.what());
  }
  if (!is_matrix_of_rows(features)) {
    refuse(text("it gives {}, and must give [rows, width] of Float", shape_of(features)));
  }
  const bool state_fits = layout_.state_width > 0
                              ? is_matrix_of_rows(state) && state.size(1) == layout_.state_width
                              : !state.defined();
  if (!state_fits) {
    refuse(text("its next state is {}, but its state_width is {}", shape_of(state),
                layout_.state_width));
  }
  return state.defined() ? at::cat({features, state}, 1).narrow(1, 0, features.size(1)) : features;
}

NetworkInput CustomBase::input_of(const Tensor& values, const Tensor& pixels) const {
  return {.values = values, .images = images_of(pixels, input_.observation)};
}

void CustomBase::join(Parameters& network) {
  module_.module().to(network.weights().device());
  adoption_.emplace(tensors_.trainable, network, owner_);
}

void CustomBase::set_training(bool training) const { module_.module().train(training); }

ModuleOutput CustomBase::forward(const ModuleInput& input) const {
  const auto run = [&](const NetworkInput& rows) {
    return call_users_code("network", layout_.name, [&] { return module_.forward(rows); });
  };
  if (layout_.state_width == 0) {
    return {.outputs = std::get<0>(run(input_of(input.values, input.pixels)))};
  }
  const int64_t sequences = input.rnn_states.size(0);
  Tensor state = input.rnn_states.narrow(1, 0, layout_.state_width);
  std::vector<Tensor> features;
  std::vector<Tensor> states;
  for (int64_t first = 0; first < input.values.size(0); first += sequences) {
    const auto now = [&](const Tensor& rows) {
      return rows.defined() ? rows.narrow(0, first, sequences) : rows;
    };
    NetworkInput step = input_of(now(input.values), now(input.pixels));
    step.state = state * now(input.masks).unsqueeze(1);
    std::tie(features.emplace_back(), state) = run(step);
    states.push_back(state.detach());
  }
  return {at::cat(features), at::cat(states)};
}

void CustomBase::serialize(const Archive& archive) const {
  // A module may have replaced a buffer since it was made.
  for (const auto& [name, tensor] : ModuleTensors(module_.module(), "base").fixed) {
    serialize_tensor(archive, name, tensor);
  }
}

}  // namespace harl
