#include "runners/export/onnx_layers.hpp"

#include <algorithm>
#include <numbers>

#include "harl/kernels/attention.hpp"

namespace harl {

using Value = OnnxGraph::Value;
using Integers = std::vector<int64_t>;

Value OnnxParameters::operator[](int slot) const {
  const std::string& name = actor_.architecture->parameters[slot].name;
  return model_.constant(name, actor_.weights.at(name));
}

Value OnnxParameters::norm(const Value& x, Architecture::Affine layer) const {
  if (layer.weight < 0) return x;
  return model_.apply("LayerNormalization", {x, (*this)[layer.weight], (*this)[layer.bias]},
                      {{"epsilon", kLayerNormEpsilon}});
}

Value OnnxParameters::linear(const Value& x, Architecture::Affine layer, bool of_tokens) const {
  if (layer.weight < 0) {
    const Value rows = model_.apply("Shape", {x}, {{"end", -1}});
    return model_.apply(
        "Expand",
        {(*this)[layer.bias], model_.apply("Concat", {rows, model_.integers({1})}, {{"axis", 0}})});
  }
  if (!of_tokens)
    return model_.apply("Gemm", {x, (*this)[layer.weight], (*this)[layer.bias]}, {{"transB", 1}});
  const Value product =
      model_.apply("MatMul", {x, model_.apply("Transpose", {(*this)[layer.weight]})});
  return layer.bias < 0 ? product : model_.apply("Add", {product, (*this)[layer.bias]});
}

OnnxLayers::OnnxLayers(OnnxGraph& model, const SavedActor& actor, const std::vector<Value>& inputs)
    : GraphWalk(*actor.architecture->graph),
      model_(model),
      parameters_(model, actor),
      team_(static_cast<int>(inputs.size())) {
  std::vector<Value> parts;
  for (const Value& input : inputs) {
    parts.push_back(input);
    if (!graph().constants.empty())
      parts.push_back(model.repeat_for_batch(model.floats(graph().constants)));
  }
  input_ = model.reshape_rows(
      model.join_columns(parts),
      {team_, actor.architecture->input.width() + std::ssize(graph().constants)});
}

Value OnnxLayers::output_of(int member) {
  return model_.reshape_rows(of_member(graph().output, member),
                             {graph().layers[graph().output].width});
}

void OnnxLayers::note_action(const Value& encoded) {
  last_action_ = graph().has_start_mark
                     ? model_.apply("Pad", {encoded, model_.integers({0, 1, 0, 0})})
                     : encoded;
}

Value OnnxLayers::earlier_action(int member) {
  if (member > 0) return with_axis(last_action_, 1);
  std::vector<float> start(
      std::ranges::find(graph().layers, Layer::Kind::kEarlierAction, &Layer::kind)->width);
  start[0] = graph().has_start_mark ? 1 : 0;
  return with_axis(model_.repeat_for_batch(model_.floats(start)), 1);
}

Value OnnxLayers::token(const Value& value, int index) { return model_.columns(value, index, 1); }

Value OnnxLayers::sum_along(const Value& value, int64_t axis, bool keeps_axis) {
  const int64_t keeps = keeps_axis ? 1 : 0;
  return model_.apply("ReduceSum", {value, model_.integers({axis})}, {{"keepdims", keeps}});
}

Value OnnxLayers::with_axis(const Value& value, int64_t axis) {
  return model_.apply("Unsqueeze", {value, model_.integers({axis})});
}

// A decoder is written member by member, so no attention here is causal.
Value OnnxLayers::attend(const Layer& layer, const std::vector<Value>& inputs) {
  const auto by_head = [&](const Value& x, const Integers& order) {
    return model_.apply("Transpose",
                        {model_.reshape_rows(x, {0, layer.heads, layer.width / layer.heads})},
                        {{"perm", order}});
  };
  const Integers heads_first = {0, 2, 1, 3};
  Value scores =
      model_.apply("MatMul", {by_head(inputs[0], heads_first), by_head(inputs[1], {0, 2, 3, 1})});
  scores = model_.apply("Mul", {scores, model_.scalar(layer.score_scale())});
  if (inputs.size() > 3)
    scores = model_.apply("Where", {model_.cast(with_axis(inputs[3], 1), "BOOL"), scores,
                                    model_.scalar(kUnseenScore)});
  const Value mixed =
      model_.apply("MatMul", {model_.apply("Softmax", {scores}), by_head(inputs[2], heads_first)});
  return model_.reshape_rows(model_.apply("Transpose", {mixed}, {{"perm", heads_first}}),
                             {0, layer.width});
}

Value OnnxLayers::links(const Layer& layer, const std::vector<Value>& inputs) {
  const Value apart = model_.apply("Sub", {with_axis(inputs[0], 1), with_axis(inputs[0], 2)});
  const Value squares = sum_along(model_.apply("Mul", {apart, apart}), 3, false);
  const Value is_far =
      model_.apply("Greater", {squares, model_.scalar(layer.radius * layer.radius)});
  return model_.apply("Where", {is_far, model_.scalar(0), inputs[1]});
}

Value OnnxLayers::apply(const Layer& layer, const std::vector<Value>& inputs) {
  switch (layer.kind) {
    case Layer::Kind::kLinear: {
      std::vector<Value> blocks;
      blocks.reserve(layer.parameters.size());
      for (const Architecture::Affine block : layer.parameters)
        blocks.push_back(parameters_.linear(inputs[0], block, true));
      return model_.apply("Concat", blocks, {{"axis", 2}});
    }
    case Layer::Kind::kNorm:
      return parameters_.norm(inputs[0], layer.parameters[0]);
    case Layer::Kind::kGelu: {
      const Value scaled =
          model_.apply("Div", {inputs[0], model_.scalar(std::numbers::sqrt2_v<float>)});
      const Value twice = model_.apply("Add", {model_.apply("Erf", {scaled}), model_.scalar(1)});
      return model_.apply("Mul", {model_.apply("Mul", {inputs[0], twice}), model_.scalar(0.5F)});
    }
    case Layer::Kind::kSum:
      return model_.apply("Add", inputs);
    case Layer::Kind::kAttention:
      return attend(layer, inputs);
    case Layer::Kind::kAverage: {
      const Value counts = model_.apply("Max", {sum_along(inputs[1], 2, true), model_.scalar(1)});
      return model_.apply("MatMul", {model_.apply("Div", {inputs[1], counts}), inputs[0]});
    }
    case Layer::Kind::kPresence:
      return with_axis(model_.apply("Sign", {sum_along(model_.apply("Abs", inputs), 2, false)}), 1);
    case Layer::Kind::kLinks:
      return links(layer, inputs);
    case Layer::Kind::kStack:
      return model_.apply("Concat", inputs, {{"axis", 1}});
    case Layer::Kind::kJoin:
      return model_.apply("Concat", inputs, {{"axis", 2}});
    case Layer::Kind::kFirstToken:
      return token(inputs[0], 0);
    default: {
      const Value columns = model_.integers({layer.columns.begin(), layer.columns.end()});
      return model_.reshape_rows(model_.apply("Gather", {input_, columns}, {{"axis", 2}}),
                                 {int64_t{team_} * layer.tokens, layer.width});
    }
  }
}

}  // namespace harl
