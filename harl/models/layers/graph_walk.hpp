#pragma once

#include <map>
#include <utility>
#include <vector>

#include "harl/models/layers/layer_graph.hpp"

namespace harl {

/// Computes the layers of a graph that are asked for, each once, in operators that make new values.
template <class Value>
class GraphWalk {
 public:
  explicit GraphWalk(const LayerGraph& graph) : graph_(graph) {}
  virtual ~GraphWalk() = default;

  /// A layer for all the tokens.
  const Value& whole(int index) {
    if (!wholes_.contains(index)) {
      const Layer& layer = graph_.layers[index];
      std::vector<Value> inputs;
      inputs.reserve(layer.inputs.size());
      for (const int input : layer.inputs) inputs.push_back(whole(input));
      wholes_[index] = layer.kind == Layer::Kind::kEarlierAction ? earlier_action(kEveryone)
                                                                 : apply(layer, inputs);
    }
    return wholes_[index];
  }

  /// A layer for one member of a team, once the earlier ones have chosen. Their keys and values are
  /// not computed again.
  const Value& of_member(int index, int member) {
    const std::pair key(index, member);
    if (!members_.contains(key)) members_[key] = compute(index, member);
    return members_[key];
  }

 protected:
  static constexpr int kEveryone = -1;

  virtual Value apply(const Layer& layer, const std::vector<Value>& inputs) = 0;
  virtual Value token(const Value& value, int index) = 0;
  virtual Value earlier_action(int member) = 0;

  const LayerGraph& graph() const { return graph_; }

 private:
  Value compute(int index, int member) {
    Layer layer = graph_.layers[index];
    if (!layer.follows_actions) return token(whole(index), member);
    if (layer.kind == Layer::Kind::kEarlierAction) return earlier_action(member);
    std::vector<Value> inputs;
    for (const int input : layer.inputs) {
      const bool is_of_keys = layer.kind == Layer::Kind::kAttention && !inputs.empty();
      inputs.push_back(is_of_keys ? up_to(input, member) : of_member(input, member));
    }
    layer.is_causal = false;
    return apply(layer, inputs);
  }

  Value up_to(int index, int last) {
    std::vector<Value> tokens;
    for (int member = 0; member <= last; ++member) tokens.push_back(of_member(index, member));
    return apply({Layer::Kind::kStack}, tokens);
  }

  const LayerGraph& graph_;
  std::map<int, Value> wholes_;
  std::map<std::pair<int, int>, Value> members_;
};

}  // namespace harl
