#pragma once

#include "runners/export/onnx_graph.hpp"
#include "runners/export/saved_actor.hpp"

namespace harl {

/// An element of a space that is no Dict as floats, with each index one-hot.
OnnxGraph::Value as_vector(OnnxGraph& model, const OnnxGraph::Value& element, const Space& space);

/// What an agent's action head computes, in ONNX's operators. Its ports' names begin with `prefix`,
/// and for each part of a Dict they end with ".<key>".
class OnnxActions {
 public:
  using Value = OnnxGraph::Value;

  OnnxActions(OnnxGraph& model, const SavedActor& actor, std::string prefix)
      : model_(model), actor_(actor), prefix_(std::move(prefix)) {}

  /// Adds the inputs of the previous action, and returns it as the network is given it.
  Value previous_action();
  /// Adds the most likely action and its distribution as outputs. Returns that action in the head's
  /// units, with each index one-hot.
  Value choose(const Value& outputs);

 private:
  /// The name of the part being written, after the stem of each of its ports.
  std::string port(std::string_view stem) const { return prefix_ + std::string(stem) + suffix_; }
  /// The next columns of the outputs.
  Value take(int count);
  Value masked(const Value& logits, int width);
  Value clip_to(const Space& box, const Value& x);
  /// Applies an operator to each dimension of an action and its scale's centre or unit.
  Value with_scales(const Space& box, std::string_view type, const Value& x,
                    float ActionScale::* part);
  Value in_units_of(const Space& box, const Value& x);

  Value categorical(const Space& space);
  Value bernoulli(const Space& space);
  Value gaussian(const Space& box);
  Value beta(const Space& box);

  OnnxGraph& model_;
  const SavedActor& actor_;
  std::string prefix_;
  std::string suffix_;
  Value outputs_;
  Value mask_;
  int outputs_taken_ = 0;
  int entries_taken_ = 0;
};

}  // namespace harl
