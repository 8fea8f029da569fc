// What InputEncoder and the standard network compute, in ONNX's operators.
#include "runners/export/onnx_actor.hpp"

#include <cmath>
#include <deque>

#include "harl/core/util/text.hpp"
#include "runners/export/onnx_actions.hpp"
#include "runners/export/onnx_layers.hpp"

namespace harl {
namespace {

using Affine = Architecture::Affine;
using Value = OnnxGraph::Value;
using Integers = std::vector<int64_t>;

/// As in InputEncoder.
constexpr float kLargestStandardized = 10;
constexpr double kVarianceFloor = 1e-8;

class ActorWriter {
 public:
  /// The names of its ports begin with `prefix`.
  ActorWriter(OnnxGraph& graph, const SavedActor& actor, const std::string& prefix)
      : graph_(graph),
        actor_(actor),
        layers_(*actor.architecture),
        prefix_(prefix),
        parameters_(graph, actor),
        actions_(graph, actor, prefix) {}

  /// Adds the inputs, and returns the input vector, followed by each image's features.
  Value features();

  /// All of an actor whose network is not a team's.
  void write() {
    Value x = features();
    if (layers_.graph) x = OnnxLayers(graph_, actor_, {x}).output_of(0);
    for (const Architecture::Hidden& layer : layers_.hidden)
      x = parameters_.norm(activate(parameters_.linear(x, layer.linear)), layer.norm);
    std::vector<Value> states;
    if (!layers_.recurrent().empty()) x = parameters_.norm(remember(x, states), layers_.gru_norm);
    std::vector<Value> blocks;
    blocks.reserve(layers_.outputs.size());
    for (const Affine block : layers_.outputs)
      blocks.push_back(block.bias < 0 ? sde_log_deviations(x, block)
                                      : parameters_.linear(x, block));
    actions_.choose(graph_.join_columns(blocks));
    if (states.empty()) return;
    graph_.output("next_rnn_state", state_row(),
                  graph_.reshape_rows(graph_.join_columns(states), state_row().shape));
  }

  Value choose(const Value& outputs) { return actions_.choose(outputs); }

  /// That action for the next member's decoder, or zeros' where the agent is out.
  Value unless_out(const Value& action) {
    std::vector<float> zeros;
    for (const ActionPart& part : layers_.graph->action_parts) {
      zeros.push_back(part.choices > 0 ? 1 : 0);
      zeros.resize(zeros.size() + std::max(part.choices - 1, 0));
    }
    return graph_.apply("Where", {flags("active"), action, graph_.floats(zeros)});
  }

 private:
  RowType state_row() const {
    return {"F32", {layers_.rnn_state_width() / layers_.feature_width, layers_.feature_width}};
  }

  /// A new input, as [batch, 1] of bool.
  Value flags(const std::string& name) {
    return graph_.reshape_rows(graph_.cast(graph_.input(prefix_ + name, {"U8"}), "BOOL"), {1});
  }

  Value sde_log_deviations(const Value& x, Affine block) {
    const Value each =
        graph_.apply("Exp", {graph_.apply("Mul", {parameters_[block.weight], graph_.scalar(2)})});
    const Value variances = graph_.apply("MatMul", {graph_.apply("Mul", {x, x}), each});
    return graph_.apply(
        "Log", {graph_.apply(
                   "Sqrt", {graph_.apply("Add", {variances, graph_.scalar(kLeastSdeVariance)})})});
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

  /// Zeros in the rows that start an episode, whatever they held.
  Value forget_at_start(const Value& matrix) {
    if (starts_.empty()) starts_ = flags("episode_start");
    return graph_.apply("Where", {starts_, graph_.scalar(0), matrix});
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

  Value convolve(const Value& image, const std::vector<Architecture::Convolution>& stack) {
    Value x = graph_.apply("Div", {graph_.cast(image, "F32"), graph_.scalar(255)});
    x = graph_.apply("Transpose", {x}, {{"perm", Integers{0, 3, 1, 2}}});
    for (const auto& [kernel, stride, padding] : stack) {
      x = activate(
          graph_.apply("Conv", {x, parameters_[kernel.weight], parameters_[kernel.bias]},
                       {{"strides", Integers{stride, stride}}, {"pads", Integers(4, padding)}}));
    }
    return graph_.apply("Flatten", {x});
  }

  /// Returns the last layer's output, and adds the next state to `states`. One step needs only
  /// plain operators, which every runtime has.
  Value remember(Value x, std::vector<Value>& states) {
    const Value stored = forget_at_start(
        graph_.reshape_rows(graph_.input("rnn_state", state_row()), {layers_.rnn_state_width()}));
    for (const Architecture::Gru& layer : layers_.recurrent()) {
      const int first = static_cast<int>(states.size());
      const Value state = slice(stored, first);
      const Value input = parameters_.linear(x, layer.input);
      const Value recurrent = parameters_.linear(state, layer.recurrent);
      const std::vector<Value> next = layers_.lstm.empty()
                                          ? gru(input, recurrent, state)
                                          : lstm(input, recurrent, slice(stored, first + 1));
      states.insert(states.end(), next.begin(), next.end());
      x = next.front();
    }
    return x;
  }

  /// One of the gates, or of the parts of a state.
  Value slice(const Value& all, int index) {
    return graph_.columns(all, int64_t{index} * layers_.feature_width, layers_.feature_width);
  }

  std::vector<Value> gru(const Value& input, const Value& recurrent, const Value& state) {
    const Value gates = graph_.apply("Sigmoid", {graph_.apply("Add", {input, recurrent})});
    const Value recalled = graph_.apply("Mul", {slice(gates, 0), slice(recurrent, 2)});
    const Value candidate =
        graph_.apply("Tanh", {graph_.apply("Add", {slice(input, 2), recalled})});
    const Value kept =
        graph_.apply("Mul", {slice(gates, 1), graph_.apply("Sub", {state, candidate})});
    return {graph_.apply("Add", {candidate, kept})};
  }

  std::vector<Value> lstm(const Value& input, const Value& recurrent, const Value& cell) {
    const Value sums = graph_.apply("Add", {input, recurrent});
    const Value gates = graph_.apply("Sigmoid", {sums});
    const Value learnt =
        graph_.apply("Mul", {slice(gates, 0), graph_.apply("Tanh", {slice(sums, 2)})});
    const Value next = graph_.apply("Add", {graph_.apply("Mul", {slice(gates, 1), cell}), learnt});
    return {graph_.apply("Mul", {slice(gates, 3), graph_.apply("Tanh", {next})}), next};
  }

  OnnxGraph& graph_;
  const SavedActor& actor_;
  const Architecture& layers_;
  std::string prefix_;
  OnnxParameters parameters_;
  OnnxActions actions_;
  /// [batch, 1] of bool, once something has needed it.
  Value starts_;
};

Value ActorWriter::features() {
  std::vector<Value> vector;
  std::vector<Value> all;
  for (const auto& [name, space] : observation_fields(actor_.agent->observation)) {
    const Value element = graph_.input(prefix_ + name, row_type(space));
    if (space.kind() == Space::Kind::kImage) {
      all.push_back(convolve(element, layers_.convolutions[all.size()]));
    } else {
      vector.push_back(as_vector(graph_, element, space));
    }
  }
  if (layers_.normalizes_observations) vector = {standardize(graph_.join_columns(vector))};
  if (layers_.input.agent_ids > 0) vector.push_back(agent_id());
  if (layers_.input.previous_action) vector.push_back(forget_at_start(actions_.previous_action()));
  if (!vector.empty())
    all.insert(all.begin(), parameters_.norm(graph_.join_columns(vector), layers_.input_norm));
  return graph_.join_columns(all);
}

}  // namespace

OnnxGraph onnx_actors(std::span<const SavedActor* const> actors) {
  OnnxGraph graph;
  const Architecture& layers = *actors[0]->architecture;
  if (!layers.is_of_team()) {
    ActorWriter(graph, *actors[0], "").write();
    return graph;
  }
  std::deque<ActorWriter> members;
  std::vector<Value> inputs;
  inputs.reserve(actors.size());
  for (const SavedActor* actor : actors) {
    inputs.push_back(members
                         .emplace_back(graph, *actor,
                                       layers.graph->acts_in_turn() ? actor->agent->name + "/" : "")
                         .features());
  }
  OnnxLayers team(graph, *actors[0], inputs);
  for (int member = 0; member < std::ssize(members); ++member) {
    const Value action = members[member].choose(team.output_of(member));
    if (member + 1 < std::ssize(members)) team.note_action(members[member].unless_out(action));
  }
  return graph;
}

}  // namespace harl
