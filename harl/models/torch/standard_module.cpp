#include "harl/models/torch/standard_module.hpp"

#include <vector>

#include <ATen/TensorOperators.h>
#include <ATen/ops/addcmul.h>
#include <ATen/ops/baddbmm.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/hardswish.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/selu.h>

#include "harl/models/torch/custom_base.hpp"
#include "harl/models/torch/tensor_graph.hpp"

namespace harl {
namespace {

using Affine = Architecture::Affine;
using at::Tensor;

class StandardModule {
 public:
  StandardModule(const Architecture& architecture, std::span<const Tensor> parameters,
                 ModuleForm form)
      : architecture_(architecture), parameters_(parameters), form_(form) {}

  ModuleOutput forward(const CustomBase* base, const ModuleInput& input) const {
    if (architecture_.is_of_team())
      return {TensorGraph(architecture_, parameters_, input, form_.bfloat16).team_outputs()};
    ModuleOutput result = base ? base->forward(input) : ModuleOutput{.outputs = encode(input)};
    Tensor x = result.outputs;
    for (const Architecture::Hidden& layer : architecture_.hidden) {
      x = norm(activate(with_noise(linear(x, layer.linear), x, layer.linear, input.noise)),
               layer.norm);
    }

    if (!architecture_.recurrent().empty()) {
      const std::vector<Tensor> first_states = input.rnn_states.split(x.size(1), 1);
      std::vector<Tensor> states;
      for (const Architecture::Gru& layer : architecture_.gru) {
        x = gru(x, first_states[states.size()], input.masks, layer);
        states.push_back(x.detach());
      }
      for (const Architecture::Gru& layer : architecture_.lstm) {
        const auto [hidden, cells] = lstm(x, first_states[states.size()],
                                          first_states[states.size() + 1], input.masks, layer);
        x = hidden;
        states.insert(states.end(), {hidden.detach(), cells.detach()});
      }
      result.rnn_states = at::cat(states, 1);
      x = norm(x, architecture_.gru_norm);
    }

    std::vector<Tensor> blocks;
    blocks.reserve(architecture_.outputs.size());
    for (const Affine& block : architecture_.outputs)
      blocks.push_back(output(x, block, input.noise));
    result.outputs = at::cat(blocks, 1);
    return result;
  }

 private:
  Tensor output(const Tensor& x, Affine block, const Tensor& noise) const {
    if (block.weight < 0) return constant(x, parameters_[block.bias]);
    if (block.bias < 0) return exploration(x.detach(), block.weight, noise);
    return with_noise(product(x, parameters_[block.weight], parameters_[block.bias]), x, block,
                      noise);
  }

  /// gSDE (Raffin et al., 2021): the noise is a random linear function of the features.
  Tensor exploration(const Tensor& x, int log_std, const Tensor& noise) const {
    const Tensor deviations = parameters_[log_std].exp();
    const Tensor variances = x.square().mm(deviations.square()) + kLeastSdeVariance;
    const Tensor draws = noise.narrow(1, architecture_.noise.at(log_std).first, deviations.numel())
                             .unflatten(1, deviations.sizes());
    return at::cat({variances.log() / 2, (x.unsqueeze(2) * draws * deviations.detach()).sum(1)}, 1);
  }

  /// A noisy layer's (Fortunato et al., 2018) weights are off by their deviations times the outer
  /// product of two random vectors. Each row has its own, so they are applied one after the other.
  Tensor with_noise(const Tensor& sums, const Tensor& x, Affine layer, const Tensor& noise) const {
    const auto found = architecture_.noise.find(layer.weight);
    if (found == architecture_.noise.end()) return sums;
    const auto& [first, deviations] = found->second;
    const Tensor draws = noise.narrow(1, first, x.size(1) + sums.size(1));
    const std::vector<Tensor> sides =
        (draws.sign() * draws.abs().sqrt()).split_with_sizes({x.size(1), sums.size(1)}, 1);
    return sums + sides[1] * at::linear(x * sides[0], parameters_[deviations.weight],
                                        parameters_[deviations.bias]);
  }

  /// [networks, rows of each, width]
  Tensor by_network(const Tensor& x) const { return x.unflatten(0, {parameters_[0].size(0), -1}); }

  Tensor constant(const Tensor& x, const Tensor& values) const {
    if (!form_.stacked) return values.expand({x.size(0), -1});
    return values.unsqueeze(1).expand({-1, by_network(x).size(1), -1}).flatten(0, 1);
  }

  Tensor product(const Tensor& x, const Tensor& weight, const Tensor& bias) const {
    if (!form_.stacked) return at::linear(x, weight, bias);
    return at::baddbmm(bias.unsqueeze(1), by_network(x), weight.transpose(1, 2)).flatten(0, 1);
  }

  Tensor rounded(const Tensor& x) const { return form_.bfloat16 ? x.to(at::kBFloat16) : x; }

  Tensor linear(const Tensor& x, Affine layer) const {
    return product(rounded(x), rounded(parameters_[layer.weight]), rounded(parameters_[layer.bias]))
        .to(at::kFloat);
  }

  Tensor norm(const Tensor& x, Affine layer) const {
    if (layer.weight < 0) return x;
    if (form_.stacked) {
      const Tensor plain = at::layer_norm(by_network(x), {x.size(1)}, {}, {}, kLayerNormEpsilon);
      return at::addcmul(parameters_[layer.bias].unsqueeze(1), plain,
                         parameters_[layer.weight].unsqueeze(1))
          .flatten(0, 1);
    }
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
      case Activation::kHardswish:
        return at::hardswish(x);
      case Activation::kNone:
        break;
    }
    return x;
  }

  /// The input vector, followed by each image's features.
  Tensor encode(const ModuleInput& input) const {
    if (architecture_.graph)
      return TensorGraph(architecture_, parameters_, input, form_.bfloat16).features();
    std::vector<Tensor> features = {norm(input.values, architecture_.input_norm)};
    const std::vector<Tensor> images = images_of(input.pixels, architecture_.input.observation);
    for (size_t index = 0; index < images.size(); ++index) {
      Tensor x = images[index];
      for (const auto& [kernel, stride, padding] : architecture_.convolutions[index]) {
        x = activate(at::conv2d(rounded(x), rounded(parameters_[kernel.weight]),
                                rounded(parameters_[kernel.bias]), at::IntArrayRef{stride, stride},
                                at::IntArrayRef{padding, padding})
                         .to(at::kFloat));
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

  /// The outputs and the cells of all the steps.
  std::pair<Tensor, Tensor> lstm(const Tensor& x, Tensor state, Tensor cell, const Tensor& masks,
                                 const Architecture::Gru& layer) const {
    const std::vector<Tensor> inputs = linear(x, layer.input).split(state.size(0));
    const std::vector<Tensor> keeps = masks.unsqueeze(1).split(state.size(0));
    std::vector<Tensor> states;
    std::vector<Tensor> cells;
    for (size_t step = 0; step < inputs.size(); ++step) {
      const std::vector<Tensor> gates =
          (inputs[step] + linear(state * keeps[step], layer.recurrent)).chunk(4, 1);
      cell = gates[1].sigmoid() * cell * keeps[step] + gates[0].sigmoid() * gates[2].tanh();
      state = gates[3].sigmoid() * cell.tanh();
      states.push_back(state);
      cells.push_back(cell);
    }
    return {at::cat(states), at::cat(cells)};
  }

  const Architecture& architecture_;
  std::span<const Tensor> parameters_;
  ModuleForm form_;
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

void gather_stored(const Architecture& architecture, std::span<const Track> tracks,
                   FunctionRef<Tensor(ArrayOfTrack)> gather, ModuleInput& input) {
  if (!architecture.input.observation.images().empty()) {
    input.pixels = gather([&](int track) -> auto& { return tracks[track].obs->pixels; });
  }
  if (architecture.noise_width > 0)
    input.noise = gather([&](int track) -> auto& { return *tracks[track].noise; });
  if (!architecture.is_of_team()) return;
  input.team = tracks_in_a_team(tracks);
  if (tracks[0].actions == nullptr) return;
  input.actions = gather([&](int track) -> auto& { return *tracks[track].actions; });
  input.active_masks = gather([&](int track) -> auto& { return *tracks[track].active_masks; });
}

ModuleOutput run_standard_module(const Architecture& architecture,
                                 std::span<const Tensor> parameters, const CustomBase* base,
                                 const ModuleInput& input, ModuleForm form) {
  return StandardModule(architecture, parameters, form).forward(base, input);
}

}  // namespace harl
