#pragma once

#include "harl/models/layers/graph_walk.hpp"
#include "runners/export/onnx_graph.hpp"
#include "runners/export/saved_actor.hpp"

namespace harl {

/// A saved actor's parameters in an ONNX model, and the layers that all its parts use.
class OnnxParameters {
 public:
  using Value = OnnxGraph::Value;

  OnnxParameters(OnnxGraph& model, const SavedActor& actor) : model_(model), actor_(actor) {}

  Value operator[](int slot) const;
  /// Both work on the last axis. An empty norm changes nothing.
  Value norm(const Value& x, Architecture::Affine layer) const;
  /// Of rows, or of tokens. A constant block is repeated for each.
  Value linear(const Value& x, Architecture::Affine layer, bool of_tokens = false) const;

 private:
  OnnxGraph& model_;
  const SavedActor& actor_;
};

/// A network's `LayerGraph` in ONNX's operators.
class OnnxLayers : public GraphWalk<OnnxGraph::Value> {
 public:
  using Value = OnnxGraph::Value;

  /// `inputs` has a matrix for each member of a team, or just one.
  OnnxLayers(OnnxGraph& model, const SavedActor& actor, const std::vector<Value>& inputs);

  /// [batch, width]: a member's features, or its head's outputs.
  Value output_of(int member);
  /// Comes before the next member's outputs, with an action as `LayerGraph::action_parts` encode
  /// it.
  void note_action(const Value& encoded);

 protected:
  Value apply(const Layer& layer, const std::vector<Value>& inputs) override;
  Value token(const Value& value, int index) override;
  Value earlier_action(int member) override;

 private:
  Value attend(const Layer& layer, const std::vector<Value>& inputs);
  Value links(const Layer& layer, const std::vector<Value>& inputs);
  Value sum_along(const Value& value, int64_t axis, bool keeps_axis);
  Value with_axis(const Value& value, int64_t axis);

  OnnxGraph& model_;
  OnnxParameters parameters_;
  int team_;
  /// [batch, team, the input and then the graph's constants]
  Value input_;
  Value last_action_;
};

}  // namespace harl
