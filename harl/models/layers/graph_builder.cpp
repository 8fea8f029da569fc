#include "harl/models/layers/graph_builder.hpp"

#include <algorithm>
#include <bit>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

using Kind = Layer::Kind;

OptionGroup options("algo_args.model", Applies::kToEveryTeam);
const Option<int> kHeadCount(options, "n_head", 1,
                             "The heads of attention, which share n_embd equally.", between(1, 64));

}  // namespace

const Option<int> kTokenWidth(options, "n_embd", 64,
                              "The width of a token in MAT and in the networks for entities.",
                              between(2, 1024));
const Option<int> kBlockCount(options, "n_block", 1,
                              "The blocks of MAT's encoder and of its decoder, or the layers of a "
                              "network for entities between the first and the pooling.",
                              between(0, 16));

int GraphBuilder::add(Layer layer) {
  for (const int input : layer.inputs) layer.follows_actions |= at(input).follows_actions;
  graph_.layers.push_back(std::move(layer));
  return static_cast<int>(graph_.layers.size()) - 1;
}

int GraphBuilder::add_like(int model, Kind kind, std::vector<int> inputs) {
  return add({kind, std::move(inputs), at(model).tokens, at(model).width});
}

int GraphBuilder::add_parameter(std::string name, std::vector<int64_t> shape,
                                std::optional<double> gain, double initial_value) {
  return add_slot(parameters_, std::move(name), std::move(shape), gain, initial_value);
}

int GraphBuilder::constant(float value) {
  std::vector<float>& known = graph_.constants;
  const auto bits = [](float number) { return std::bit_cast<uint32_t>(number); };
  const auto index = std::ranges::find(known, bits(value), bits) - known.begin();
  if (index == std::ssize(known)) known.push_back(value);
  return input_width_ + static_cast<int>(index);
}

int GraphBuilder::select(int tokens, std::vector<int> columns) {
  const int width = static_cast<int>(columns.size()) / tokens;
  return add(
      {.kind = Kind::kSelect, .tokens = tokens, .width = width, .columns = std::move(columns)});
}

int GraphBuilder::earlier_action(std::vector<ActionPart> parts) {
  int width = 0;
  for (const ActionPart& part : parts) {
    width += std::max(part.choices, 1);
    graph_.has_start_mark |= part.choices > 0;
  }
  graph_.action_parts = std::move(parts);
  return add({.kind = Kind::kEarlierAction,
              .width = width + (graph_.has_start_mark ? 1 : 0),
              .follows_actions = true});
}

int GraphBuilder::linear(const std::string& name, int x, double gain, bool has_bias) {
  const int width = config_[kTokenWidth];
  Architecture::Affine layer{add_parameter(name + ".weight", {width, at(x).width}, gain)};
  if (has_bias) layer.bias = add_parameter(name + ".bias", {width}, {});
  return add({Kind::kLinear, {x}, at(x).tokens, width, {layer}});
}

int GraphBuilder::outputs(int x, const std::vector<OutputBlock>& blocks) {
  Layer layer{.kind = Kind::kLinear, .inputs = {x}, .tokens = at(x).tokens, .is_output = true};
  for (const OutputBlock& block : blocks) {
    layer.parameters.push_back(add_output_block(parameters_, block, at(x).width));
    layer.width += block.width;
  }
  return add(layer);
}

int GraphBuilder::norm(const std::string& name, int x) {
  const int width = at(x).width;
  const Architecture::Affine layer{add_parameter(name + ".weight", {width}, {}, 1),
                                   add_parameter(name + ".bias", {width}, {})};
  return add({Kind::kNorm, {x}, at(x).tokens, width, {layer}});
}

int GraphBuilder::attention(const std::string& name, int queries, int keys, Sight sight,
                            double gain) {
  const int width = config_[kTokenWidth];
  const int heads = config_[kHeadCount];
  if (width % heads != 0)
    throw ConfigError(text("n_embd is {}; it must be a multiple of n_head, {}", width, heads));
  std::vector<int> inputs = {linear(name + ".query", queries, gain),
                             linear(name + ".key", keys, gain),
                             linear(name + ".value", keys, gain)};
  if (sight.mask >= 0) inputs.push_back(sight.mask);
  const int mixed = add({.kind = Kind::kAttention,
                         .inputs = inputs,
                         .tokens = at(queries).tokens,
                         .width = width,
                         .heads = heads,
                         .is_causal = sight.is_causal});
  return linear(name + ".proj", mixed, gain);
}

int GraphBuilder::feed_forward(const std::string& name, int x, double gain) {
  return linear(name + ".2", activated(name + ".0", x), gain);
}

int GraphBuilder::block(const std::string& name, int queries, int keys, Sight sight, double gain) {
  const int x =
      norm(name + ".ln1", sum(attention(name + ".attn", queries, keys, sight, gain), queries));
  return norm(name + ".ln2", sum(feed_forward(name + ".mlp", x, gain), x));
}

int GraphBuilder::average(int x, int mask) {
  return add({Kind::kAverage, {x, mask}, at(mask).tokens, at(x).width});
}

int GraphBuilder::presence(int x) { return add({Kind::kPresence, {x}, 1, at(x).tokens}); }

int GraphBuilder::links(int positions, int presence, float radius) {
  const int tokens = at(positions).tokens;
  return add({.kind = Kind::kLinks,
              .inputs = {positions, presence},
              .tokens = tokens,
              .width = tokens,
              .radius = radius});
}

int GraphBuilder::stack(const std::vector<int>& parts) {
  Layer layer{Kind::kStack, parts, 0, at(parts.front()).width};
  for (const int part : parts) layer.tokens += at(part).tokens;
  return add(layer);
}

int GraphBuilder::join(const std::vector<int>& parts) {
  Layer layer{Kind::kJoin, parts, at(parts.front()).tokens};
  for (const int part : parts) layer.width += at(part).width;
  return add(layer);
}

int GraphBuilder::first_token(int x) { return add({Kind::kFirstToken, {x}, 1, at(x).width}); }

BaseLayout GraphBuilder::finish(int output, int value) {
  graph_.output = output;
  graph_.value = value;
  return {.parameters = parameters_,
          .feature_width = at(output).width,
          .graph = std::make_shared<const LayerGraph>(graph_)};
}

}  // namespace harl
