// What InputEncoder, the standard network and the action heads compute, in ONNX's operators.
#include "runners/export/onnx_actor.hpp"

#include <cmath>
#include <numeric>

#include <nlohmann/json.hpp>

#include "harl/core/util/text.hpp"

namespace harl {
namespace {

using Affine = Architecture::Affine;
using Value = OnnxGraph::Value;
using Integers = std::vector<int64_t>;

/// As in InputEncoder.
constexpr float kLargestStandardized = 10;
constexpr double kVarianceFloor = 1e-8;
/// The logit of what is unavailable.
constexpr float kExcluded = -1e30F;

class ActorWriter {
 public:
  explicit ActorWriter(const SavedActor& actor)
      : actor_(actor),
        layers_(*actor.architecture),
        scales_(action_scales(actor.agent->action, actor.config)) {}

  OnnxGraph write() {
    Value x = features();
    for (const Architecture::Hidden& layer : layers_.hidden) {
      x = norm(activate(linear(x, layer.linear)), layer.norm);
    }
    std::vector<Value> states;
    if (!layers_.gru.empty()) {
      states = gru_layers(x);
      x = norm(states.back(), layers_.gru_norm);
    }
    if (action().kind() == Space::Kind::kBox) {
      gaussian_head(x);
    } else if (action().kind() == Space::Kind::kMultiBinary) {
      bernoulli_head(x);
    } else {
      categorical_head(x);
    }
    if (!states.empty()) {
      graph_.output("next_rnn_state", state_row(),
                    graph_.reshape_rows(graph_.join_columns(states), state_row().shape));
    }
    return std::move(graph_);
  }

 private:
  const Space& action() const { return actor_.agent->action; }
  RowType state_row() const { return {"F32", {std::ssize(layers_.gru), layers_.feature_width}}; }

  Value parameter(int slot) {
    const std::string& name = layers_.parameters[slot].name;
    return graph_.constant(name, actor_.weights.at(name));
  }

  Value linear(const Value& x, Affine layer) {
    return graph_.apply("Gemm", {x, parameter(layer.weight), parameter(layer.bias)},
                        {{"transB", 1}});
  }

  Value norm(const Value& x, Affine layer) {
    if (layer.weight < 0) return x;
    return graph_.apply("LayerNormalization", {x, parameter(layer.weight), parameter(layer.bias)},
                        {{"epsilon", kLayerNormEpsilon}});
  }

  Value activate(const Value& x) {
    switch (layers_.activation) {
      case Activation::kRelu:
        return graph_.apply("Relu", {x});
      case Activation::kTanh:
        return graph_.apply("Tanh", {x});
      case Activation::kSigmoid:
        return graph_.apply("Sigmoid", {x});
      case Activation::kLeakyRelu:
        return graph_.apply("LeakyRelu", {x}, {{"alpha", kLeakySlope}});
      case Activation::kSelu:
        return graph_.apply("Selu", {x});
      case Activation::kHardswish:
        return graph_.apply("HardSwish", {x});
      case Activation::kNone:
        break;
    }
    return x;
  }

  Value clip_to(const Space& box, const Value& x) {
    const Value raised = graph_.apply("Max", {x, graph_.floats(box.low())});
    return graph_.apply("Min", {raised, graph_.floats(box.high())});
  }

  /// Applies an operator to each dimension of an action and its scale's centre or unit.
  Value with_scales(std::string_view type, const Value& x, float ActionScale::* part) {
    if (scales_.empty()) return x;
    std::vector<float> numbers;
    numbers.reserve(scales_.size());
    for (const ActionScale& scale : scales_) numbers.push_back(scale.*part);
    return graph_.apply(type, {x, graph_.floats(numbers)});
  }

  /// Zeros in the rows that start an episode, whatever they held.
  Value forget_at_start(const Value& matrix) {
    if (starts_.empty()) {
      starts_ =
          graph_.reshape_rows(graph_.cast(graph_.input("episode_start", {"U8"}), "BOOL"), {1});
    }
    return graph_.apply("Where", {starts_, graph_.scalar(0), matrix});
  }

  /// An element of a space as floats, with each index one-hot.
  Value as_vector(const Value& element, const Space& space) {
    if (space.kind() == Space::Kind::kBox) return element;
    if (space.counts().empty()) return graph_.cast(element, "F32");
    const Value indices = graph_.reshape_rows(element, {space.action_width()});
    std::vector<Value> parts;
    for (const int count : space.counts()) {
      Integers choices(count);
      std::iota(choices.begin(), choices.end(), 0);
      const Value index = graph_.columns(indices, std::ssize(parts), 1);
      parts.push_back(graph_.cast(graph_.apply("Equal", {index, graph_.integers(choices)}), "F32"));
    }
    return graph_.join_columns(parts);
  }

  Value standardize(const Value& values) {
    const int width = layers_.input.observation.value_count();
    RunningMoments moments(width);
    moments.serialize(Archive::restoring_from(actor_.weights).scope("obs_normalizer"));
    std::vector<float> means(width);
    std::vector<float> scales(width);
    for (int i = 0; i < width; ++i) {
      means[i] = moments.mean(i);
      scales[i] = 1 / std::sqrt(moments.variance(i) + kVarianceFloor);
    }
    const Value centred = graph_.apply("Sub", {values, graph_.floats(means)});
    return graph_.apply(
        "Clip", {graph_.apply("Mul", {centred, graph_.floats(scales)}),
                 graph_.scalar(-kLargestStandardized), graph_.scalar(kLargestStandardized)});
  }

  Value agent_id() {
    std::vector<float> one_hot(layers_.input.agent_ids);
    one_hot[actor_.index] = 1;
    return graph_.repeat_for_batch(graph_.floats(one_hot));
  }

  Value previous_action(const Space& space) {
    Value element = graph_.input("previous_action", row_type(space));
    if (space.kind() == Space::Kind::kBox) {
      element = with_scales("Sub", clip_to(space, element), &ActionScale::centre);
      element = with_scales("Div", element, &ActionScale::unit);
    }
    return forget_at_start(as_vector(element, space));
  }

  Value convolve(const Value& image, const std::vector<Architecture::Convolution>& stack) {
    Value x = graph_.apply("Div", {graph_.cast(image, "F32"), graph_.scalar(255)});
    x = graph_.apply("Transpose", {x}, {{"perm", Integers{0, 3, 1, 2}}});
    for (const auto& [kernel, stride, padding] : stack) {
      x = activate(
          graph_.apply("Conv", {x, parameter(kernel.weight), parameter(kernel.bias)},
                       {{"strides", Integers{stride, stride}}, {"pads", Integers(4, padding)}}));
    }
    return graph_.apply("Flatten", {x});
  }

  /// The input vector, followed by each image's features.
  Value features() {
    std::vector<Value> vector;
    std::vector<Value> all;
    for (const auto& [name, space] : observation_fields(actor_.agent->observation)) {
      const Value element = graph_.input(name, row_type(space));
      if (space.kind() == Space::Kind::kImage) {
        all.push_back(convolve(element, layers_.convolutions[all.size()]));
      } else {
        vector.push_back(as_vector(element, space));
      }
    }
    if (layers_.normalizes_observations) vector = {standardize(graph_.join_columns(vector))};
    if (layers_.input.agent_ids > 0) vector.push_back(agent_id());
    if (const auto& space = layers_.input.previous_action)
      vector.push_back(previous_action(*space));
    if (!vector.empty()) {
      all.insert(all.begin(), norm(graph_.join_columns(vector), layers_.input_norm));
    }
    return graph_.join_columns(all);
  }

  /// Each layer's next state. One step needs only plain operators, which every runtime has.
  std::vector<Value> gru_layers(Value x) {
    const int64_t width = layers_.feature_width;
    const Value all_states = forget_at_start(
        graph_.reshape_rows(graph_.input("rnn_state", state_row()), {layers_.rnn_state_width()}));
    const auto third = [&](const Value& gates, int index) {
      return graph_.columns(gates, index * width, width);
    };
    std::vector<Value> states;
    for (const Architecture::Gru& layer : layers_.gru) {
      const Value state = graph_.columns(all_states, std::ssize(states) * width, width);
      const Value input = linear(x, layer.input);
      const Value recurrent = linear(state, layer.recurrent);
      const auto gate = [&](int index) {
        return graph_.apply("Sigmoid",
                            {graph_.apply("Add", {third(input, index), third(recurrent, index)})});
      };
      const Value recalled = graph_.apply("Mul", {gate(0), third(recurrent, 2)});
      const Value candidate =
          graph_.apply("Tanh", {graph_.apply("Add", {third(input, 2), recalled})});
      const Value kept = graph_.apply("Mul", {gate(1), graph_.apply("Sub", {state, candidate})});
      x = graph_.apply("Add", {candidate, kept});
      states.push_back(x);
    }
    return states;
  }

  RowType choices_row() const { return {"F32", {action().mask_width()}}; }

  /// Every output block's logits side by side, under the action mask.
  Value masked_logits(const Value& x) {
    std::vector<Value> blocks;
    blocks.reserve(layers_.outputs.size());
    for (const Affine& block : layers_.outputs) blocks.push_back(linear(x, block));
    Value logits = graph_.join_columns(blocks);
    if (!actor_.agent->has_action_mask) return logits;
    const Value mask = graph_.input("available_actions", {"U8", choices_row().shape});
    return graph_.apply("Where", {graph_.cast(mask, "BOOL"), logits, graph_.scalar(kExcluded)});
  }

  void categorical_head(const Value& x) {
    const Value logits = masked_logits(x);
    std::vector<Value> best;
    std::vector<Value> probabilities;
    int64_t first = 0;
    for (const int count : action().counts()) {
      const Value part = graph_.columns(logits, first, count);
      best.push_back(graph_.apply("ArgMax", {part}, {{"axis", 1}}));
      probabilities.push_back(graph_.apply("Softmax", {part}));
      first += count;
    }
    const RowType row = row_type(action());
    graph_.output("action", row, graph_.reshape_rows(graph_.join_columns(best), row.shape));
    graph_.output("probabilities", choices_row(), graph_.join_columns(probabilities));
  }

  void bernoulli_head(const Value& x) {
    const Value logits = masked_logits(x);
    graph_.output("action", row_type(action()),
                  graph_.cast(graph_.apply("Greater", {logits, graph_.scalar(0)}), "I64"));
    graph_.output("probabilities", choices_row(), graph_.apply("Sigmoid", {logits}));
  }

  void gaussian_head(const Value& x) {
    const Json model = actor_.config.to_json().at("algo_args").at("model");
    const Value offset = with_scales("Mul", linear(x, layers_.outputs[0]), &ActionScale::unit);
    const Value mean = with_scales("Add", offset, &ActionScale::centre);
    const Value spread = graph_.apply("Div", {parameter(layers_.outputs[1].bias),
                                              graph_.scalar(model.at("std_x_coef").get<float>())});
    const Value deviation = graph_.apply(
        "Mul",
        {graph_.apply("Sigmoid", {spread}), graph_.scalar(model.at("std_y_coef").get<float>())});
    const RowType row = row_type(action());
    graph_.output("action", row, clip_to(action(), mean));
    graph_.output("mean", row, mean);
    graph_.output("std", row,
                  graph_.repeat_for_batch(with_scales("Mul", deviation, &ActionScale::unit)));
  }

  const SavedActor& actor_;
  const Architecture& layers_;
  std::vector<ActionScale> scales_;
  OnnxGraph graph_;
  /// [batch, 1] of bool, once something has needed it.
  Value starts_;
};

}  // namespace

OnnxGraph onnx_actor(const SavedActor& actor) { return ActorWriter(actor).write(); }

}  // namespace harl
