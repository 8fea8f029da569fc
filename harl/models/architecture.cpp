#include "harl/models/architecture.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "harl/core/config/versions.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "harl/models/initialization.hpp"
#include "harl/models/layers/layer_graph.hpp"

namespace harl {
namespace {

using Sizes = std::vector<int>;

/// In the order of `Activation`.
std::vector<std::string> activation_names() {
  return {"identity", "relu", "tanh", "sigmoid", "leaky_relu", "selu", "hardswish"};
}

OptionGroup options("algo_args.model", Applies::kToEveryTeam);
const Option<Sizes> kHiddenSizes(options, "hidden_sizes", {128, 128},
                                 "The width of each hidden layer.", between(1, 16384));
const Option<std::string> kActivation(options, "activation_func", "relu",
                                      "The activation of the hidden layers.",
                                      one_of(activation_names));
const Option<bool> kFeatureNormalization(options, "use_feature_normalization", true,
                                         "Apply LayerNorm to the input vector.");
const Option<bool> kObservationNormalization(
    options, "use_obs_normalization", false,
    "Standardise each element of an observation or state by its running mean and deviation.");
const Option<std::string> kInitialization(
    options, "initialization_method", "orthogonal_",
    "How weights start: a function of torch.nn.init, times the layer's gain.",
    one_of(initialization_methods));
const Option<bool> kNaiveRecurrent(options, "use_naive_recurrent_policy", false,
                                   "Add a GRU, trained on whole rollouts.");
const Option<bool> kRecurrent(options, "use_recurrent_policy", false,
                              "Add a GRU, trained in chunks of data_chunk_length steps.");
const Option<int> kRecurrentLayers(options, "recurrent_n", 1, "The number of GRU or LSTM layers.",
                                   between(1, 64));
const Option<std::optional<std::string>> kCell(
    options, "recurrent_cell", std::nullopt,
    "The kind of memory. If it is set, the network has one even without use_recurrent_policy; with "
    "null, that option adds a GRU.",
    one_of({"gru", "lstm"}));
const Option<int> kChunkLength(options, "data_chunk_length", 10,
                               "The steps in a chunk; a rollout's last chunk may be shorter.",
                               at_least(1));
const Option<std::optional<Sizes>> kChannels(
    options, "cnn_channels", std::nullopt,
    "The channels of each convolution over an image. With null, [32, 64, 64] for images of at "
    "least 36 x 36 pixels and [16, 32] for smaller ones.",
    between(1, 4096));
const Option<std::optional<Sizes>> kKernels(
    options, "cnn_kernels", std::nullopt,
    "The kernel size of each convolution. With null, [8, 4, 3] for those three layers, else 3 or "
    "what fits.",
    at_least(1));
const Option<std::optional<Sizes>> kStrides(
    options, "cnn_strides", std::nullopt,
    "The stride of each convolution. With null, [4, 2, 1] for those three layers, else 1.",
    at_least(1));
const Option<bool> kHalving(
    options, "cnn_halving", true,
    "With the three options above null, halve an image of under 36 pixels a side with each "
    "convolution, where those of stride 1 would leave over 1,024 features.");
const Version1Default kEarlierHalving(kHalving, {"false"});

/// What the stack for large images leaves of 64 x 64 pixels. A smaller image should not need more.
constexpr int kMostFeaturesOfSmallImage = 1024;

/// A convolution, before it has parameters.
struct ConvolutionPlan {
  ImageShape applied_to(ImageShape image) const {
    const auto side = [&](int pixels) { return (pixels + 2 * padding - kernel) / stride + 1; };
    return {side(image.height), side(image.width), channels};
  }

  int channels;
  int kernel;
  int stride;
  int padding = 0;
};

/// At least two layers, of 16 and then 32 channels. They pad, so no row or column goes unseen.
std::vector<ConvolutionPlan> halving_stack(ImageShape image) {
  constexpr int kLastChannels = 32;
  const auto is_too_large = [&] {
    return image.height * image.width * kLastChannels > kMostFeaturesOfSmallImage;
  };
  std::vector<ConvolutionPlan> plans;
  while (plans.size() < 2 || is_too_large()) {
    plans.push_back({.channels = plans.empty() ? 16 : kLastChannels,
                     .kernel = 3,
                     .stride = is_too_large() ? 2 : 1,
                     .padding = 1});
    image = plans.back().applied_to(image);
  }
  return plans;
}

std::vector<ConvolutionPlan> plan_convolutions(const Config& config, ImageShape image) {
  // The stack of Mnih et al. (2015) needs 36 pixels a side.
  const bool large = !config[kChannels] && std::min(image.height, image.width) >= 36;
  const Sizes channels = config[kChannels].value_or(large ? Sizes{32, 64, 64} : Sizes{16, 32});
  const Sizes kernels =
      config[kKernels].value_or(large ? Sizes{8, 4, 3} : Sizes(channels.size(), 3));
  const Sizes strides =
      config[kStrides].value_or(large ? Sizes{4, 2, 1} : Sizes(channels.size(), 1));
  if (kernels.size() != channels.size() || strides.size() != channels.size()) {
    throw ConfigError(text("cnn_channels {}, cnn_kernels {} and cnn_strides {} differ in length",
                           list_text(channels), list_text(kernels), list_text(strides)));
  }

  std::vector<ConvolutionPlan> plans;
  ImageShape left = image;
  for (size_t layer = 0; layer < channels.size(); ++layer) {
    const int kernel = std::min({kernels[layer], left.height, left.width});
    if (kernel < kernels[layer] && config[kKernels]) {
      throw ConfigError(text("cnn_kernels {} do not fit: convolution {} gets {} x {} pixels",
                             list_text(kernels), layer + 1, left.height, left.width));
    }
    plans.push_back({channels[layer], kernel, strides[layer]});
    left = plans.back().applied_to(left);
  }
  const bool chosen = config[kChannels] || config[kKernels] || config[kStrides];
  if (large || chosen || left.size() <= kMostFeaturesOfSmallImage) return plans;
  return config[kHalving] ? halving_stack(image) : plans;
}

double usual_gain(Activation activation) {
  switch (activation) {
    case Activation::kRelu:
    case Activation::kHardswish:  // PyTorch has no gain for it, and it is a smooth ReLU.
      return std::numbers::sqrt2;
    case Activation::kTanh:
      return 5.0 / 3;
    case Activation::kLeakyRelu:
      return std::sqrt(2 / (1 + double{kLeakySlope} * kLeakySlope));
    case Activation::kSelu:
      return 0.75;
    default:
      return 1;
  }
}

}  // namespace

bool is_recurrent(const Config& config) {
  if (config[kRecurrent] && config[kNaiveRecurrent]) {
    throw ConfigError(text("{} and {} are both true; choose chunks or whole rollouts",
                           kRecurrent.name(), kNaiveRecurrent.name()));
  }
  return config[kRecurrent] || config[kNaiveRecurrent] || config[kCell];
}

bool normalizes_features(const Config& config) { return config[kFeatureNormalization]; }

bool normalizes_observations(const Config& config) { return config[kObservationNormalization]; }

Architecture::Affine add_output_block(std::vector<ParameterSlot>& slots, const OutputBlock& block,
                                      int features) {
  if (block.constant)
    return {.bias = add_slot(slots, block.name, {block.width}, {}, *block.constant)};
  return {add_slot(slots, block.name + ".weight", {block.width, features}, block.gain),
          add_slot(slots, block.name + ".bias", {block.width}, {})};
}

int InputSpec::width() const {
  return observation.value_count() + agent_ids +
         (previous_action ? previous_action->value_count() : 0);
}

Architecture::Architecture(const Config& config, InputSpec input_spec,
                           const std::vector<OutputBlock>& blocks, const BaseLayout* base)
    : input(std::move(input_spec)),
      initialization(config[kInitialization]),
      normalizes_observations(input.observation.value_count() > 0 &&
                              config[kObservationNormalization]) {
  if (base) {
    custom_base = base->name;
    base_state_width = base->state_width;
    parameters = base->parameters;
    graph = base->graph;
  }
  if (is_of_team()) {
    output_width = base->feature_width + 1;
    return;
  }
  feature_width = base ? base->feature_width : 0;
  if (!base || graph) feature_width = add_standard_base(config);
  if (is_recurrent(config) || base_state_width > 0) {
    chunk_length = config[kNaiveRecurrent] ? std::numeric_limits<int>::max() : config[kChunkLength];
  }
  // A base with a memory of its own needs no other.
  if (is_recurrent(config) && base_state_width == 0) add_recurrent_layers(config);
  add_outputs(blocks);
  if (!input.noisy_deviation) return;
  for (const Hidden& layer : hidden) make_noisy(layer.linear);
  for (const Affine block : outputs) {
    if (block.weight >= 0 && block.bias >= 0) make_noisy(block);
  }
}

bool Architecture::is_of_team() const { return graph && graph->is_of_team(); }

void Architecture::add_recurrent_layers(const Config& config) {
  const bool is_lstm = config[kCell] == "lstm";
  const int gates = (is_lstm ? 4 : 3) * feature_width;
  for (int layer = 0; layer < config[kRecurrentLayers]; ++layer) {
    Gru& cell = (is_lstm ? lstm : gru).emplace_back();
    cell.input.weight = add(text("rnn.rnn.weight_ih_l{}", layer), {gates, feature_width}, 1);
    cell.recurrent.weight = add(text("rnn.rnn.weight_hh_l{}", layer), {gates, feature_width}, 1);
    cell.input.bias = add(text("rnn.rnn.bias_ih_l{}", layer), {gates}, std::nullopt);
    cell.recurrent.bias = add(text("rnn.rnn.bias_hh_l{}", layer), {gates}, std::nullopt);
  }
  gru_norm = add_norm("rnn.norm", feature_width);
}

void Architecture::add_outputs(const std::vector<OutputBlock>& blocks) {
  for (const OutputBlock& block : blocks) {
    output_width += block.output_width();
    if (!block.is_exploration) {
      outputs.push_back(add_output_block(parameters, block, feature_width));
      continue;
    }
    // Normalised features then give a deviation of a half.
    const double log_std = block.constant.value_or(std::log(0.5 / std::sqrt(feature_width)));
    outputs.push_back({.weight = add(block.name, {feature_width, block.width}, {}, log_std)});
    noise[outputs.back().weight] = {
        std::exchange(noise_width, noise_width + feature_width * block.width)};
  }
}

void Architecture::make_noisy(Affine layer) {
  const ParameterSlot weight = parameters[layer.weight];
  const ParameterSlot bias = parameters[layer.bias];
  const double start = *input.noisy_deviation / std::sqrt(weight.shape[1]);
  noise[layer.weight] = {noise_width,
                         {add(weight.name + "_sigma", weight.shape, {}, start),
                          add(bias.name + "_sigma", bias.shape, {}, start)}};
  noise_width += static_cast<int>(weight.shape[0] + weight.shape[1]);
}

int Architecture::add_standard_base(const Config& config) {
  activation = static_cast<Activation>(*find_name(config[kActivation], activation_names()));
  int width = graph ? feature_width : input.width();
  // LayerNorm maps any single number to 0, which would blind the network.
  if (!graph && width > 1 && config[kFeatureNormalization])
    input_norm = add_norm("base.feature_norm", width);
  for (const ImageShape& image : input.observation.images()) {
    width += add_convolutions(config, image);
  }
  for (const int size : config[kHiddenSizes]) {
    const size_t index = 3 * hidden.size();
    const Affine linear =
        add_linear(text("base.mlp.fc.{}", index), {size, width}, usual_gain(activation));
    hidden.push_back({linear, add_norm(text("base.mlp.fc.{}", index + 2), size)});
    width = size;
  }
  return width;
}

int Architecture::add(std::string name, std::vector<int64_t> shape, std::optional<double> gain,
                      double initial_value) {
  return add_slot(parameters, std::move(name), std::move(shape), gain, initial_value);
}

Architecture::Affine Architecture::add_linear(const std::string& name, std::vector<int64_t> shape,
                                              double gain) {
  const int64_t rows = shape[0];
  return {add(name + ".weight", std::move(shape), gain), add(name + ".bias", {rows}, std::nullopt)};
}

Architecture::Affine Architecture::add_norm(const std::string& name, int width) {
  return {add(name + ".weight", {width}, std::nullopt, 1),
          add(name + ".bias", {width}, std::nullopt)};
}

int Architecture::add_convolutions(const Config& config, ImageShape image) {
  std::vector<Convolution> stack;
  for (const ConvolutionPlan& plan : plan_convolutions(config, image)) {
    const Affine kernel = add_linear(text("base.cnn.{}.{}", convolutions.size(), stack.size()),
                                     {plan.channels, image.channels, plan.kernel, plan.kernel},
                                     usual_gain(activation));
    stack.push_back({kernel, plan.stride, plan.padding});
    image = plan.applied_to(image);
  }
  convolutions.push_back(std::move(stack));
  return image.size();
}

}  // namespace harl
