#include "harl/models/torch/standard_module.hpp"

#include <vector>

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/selu.h>

#include "harl/models/torch/custom_base.hpp"

namespace harl {
namespace {

using Affine = Architecture::Affine;
using at::Tensor;

class StandardModule {
 public:
  StandardModule(const Architecture& architecture, std::span<const Tensor> parameters)
      : architecture_(architecture), parameters_(parameters) {}

  ModuleOutput forward(const CustomBase* base, const ModuleInput& input) const {
    ModuleOutput result = base ? base->forward(input) : ModuleOutput{.outputs = encode(input)};
    Tensor x = result.outputs;
    for (const Architecture::Hidden& layer : architecture_.hidden) {
      x = norm(activate(linear(x, layer.linear)), layer.norm);
    }

    if (!architecture_.gru.empty()) {
      const std::vector<Tensor> first_states = input.rnn_states.split(x.size(1), 1);
      std::vector<Tensor> states;
      for (const Architecture::Gru& layer : architecture_.gru) {
        x = gru(x, first_states[states.size()], input.masks, layer);
        states.push_back(x.detach());
      }
      result.rnn_states = at::cat(states, 1);
      x = norm(x, architecture_.gru_norm);
    }

    std::vector<Tensor> blocks;
    blocks.reserve(architecture_.outputs.size());
    for (const Affine& block : architecture_.outputs) {
      blocks.push_back(block.weight < 0 ? parameters_[block.bias].expand({x.size(0), -1})
                                        : linear(x, block));
    }
    result.outputs = at::cat(blocks, 1);
    return result;
  }

 private:
  Tensor linear(const Tensor& x, Affine layer) const {
    return at::linear(x, parameters_[layer.weight], parameters_[layer.bias]);
  }

  Tensor norm(const Tensor& x, Affine layer) const {
    if (layer.weight < 0) return x;
    return at::layer_norm(x, {x.size(1)}, parameters_[layer.weight], parameters_[layer.bias],
                          kLayerNormEpsilon);
  }

  Tensor activate(const Tensor& x) const {
    switch (architecture_.activation) {
      case Activation::kRelu:
        return x.relu();
      case Activation::kTanh:
        return x.tanh();
      case Activation::kSigmoid:
        return x.sigmoid();
      case Activation::kLeakyRelu:
        return at::leaky_relu(x, kLeakySlope);
      case Activation::kSelu:
        return at::selu(x);
      case Activation::kNone:
        break;
    }
    return x;
  }

  /// The input vector, followed by each image's features.
  Tensor encode(const ModuleInput& input) const {
    std::vector<Tensor> features = {norm(input.values, architecture_.input_norm)};
    const std::vector<Tensor> images = images_of(input.pixels, architecture_.input.observation);
    for (size_t index = 0; index < images.size(); ++index) {
      Tensor x = images[index];
      for (const auto& [kernel, stride] : architecture_.convolutions[index]) {
        x = activate(at::conv2d(x, parameters_[kernel.weight], parameters_[kernel.bias],
                                at::IntArrayRef{stride, stride}));
      }
      features.push_back(x.flatten(1));
    }
    return features.size() == 1 ? features[0] : at::cat(features, 1);
  }

  /// In plain operators: cuDNN's GRU can neither reset inside a sequence nor be differentiated
  /// twice, which the trust-region step needs.
  Tensor gru(const Tensor& x, Tensor state, const Tensor& masks,
             const Architecture::Gru& layer) const {
    const std::vector<Tensor> inputs = linear(x, layer.input).split(state.size(0));
    const std::vector<Tensor> keeps = masks.unsqueeze(1).split(state.size(0));
    std::vector<Tensor> states;
    for (size_t step = 0; step < inputs.size(); ++step) {
      state = state * keeps[step];
      const std::vector<Tensor> input = inputs[step].chunk(3, 1);
      const std::vector<Tensor> recurrent = linear(state, layer.recurrent).chunk(3, 1);
      const Tensor reset = (input[0] + recurrent[0]).sigmoid();
      const Tensor update = (input[1] + recurrent[1]).sigmoid();
      const Tensor candidate = (input[2] + reset * recurrent[2]).tanh();
      state = candidate + update * (state - candidate);
      states.push_back(state);
    }
    return at::cat(states);
  }

  const Architecture& architecture_;
  std::span<const Tensor> parameters_;
};

}  // namespace

std::vector<Tensor> images_of(const Tensor& pixels, const Space& observation) {
  std::vector<Tensor> images;
  int64_t offset = 0;
  for (const ImageShape& shape : observation.images()) {
    images.push_back(pixels.narrow(1, offset, shape.size())
                         .reshape({-1, shape.height, shape.width, shape.channels})
                         .permute({0, 3, 1, 2})
                         .to(at::kFloat) /
                     255);
    offset += shape.size();
  }
  return images;
}

ModuleOutput run_standard_module(const Architecture& architecture,
                                 std::span<const Tensor> parameters, const CustomBase* base,
                                 const ModuleInput& input) {
  return StandardModule(architecture, parameters).forward(base, input);
}

}  // namespace harl
