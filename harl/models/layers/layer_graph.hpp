// A network over tokens, as data. The transformers and the networks for entities are each written
// once as such a graph, which the fused path, LibTorch, ONNX and Python then all follow.
//
// A layer's value is [groups, tokens, width]. A group is one step, and its tokens are the entities
// that an agent observes, or the agents of a team.
#pragma once

#include <cmath>
#include <vector>

#include "harl/models/architecture.hpp"
#include "harl/models/encoding.hpp"

namespace harl {

struct Layer {
  enum class Kind {
    /// Takes `columns` of the input's row, which the graph's constants continue.
    kSelect,
    /// The action of the agent before, as the graph's `action_parts` encode it.
    kEarlierAction,
    /// The outputs of all its `parameters`, side by side.
    kLinear,
    /// LayerNorm, with one scale and shift in `parameters`.
    kNorm,
    kGelu,
    kSum,
    /// Of queries, keys, values and perhaps a mask.
    kAttention,
    /// Of tokens and a mask: for each of the mask's rows, the mean of those that it admits, or 0.
    kAverage,
    /// A mask of one row, which admits the tokens that are not all 0.
    kPresence,
    /// Of positions and that row: a mask in which each token admits those within `radius`. A
    /// position that is not a number is near all.
    kLinks,
    /// The tokens of all its inputs.
    kStack,
    /// The columns of all its inputs.
    kJoin,
    kFirstToken,
  };

  /// What attention multiplies its dot products by.
  float score_scale() const {
    return std::sqrt(static_cast<float>(heads) / static_cast<float>(width));
  }

  Kind kind;
  /// Earlier layers. A mask is [groups, 1 or queries, keys] of 0 and 1.
  std::vector<int> inputs{};
  /// For each row of the input.
  int tokens = 1;
  int width = 0;
  std::vector<Architecture::Affine> parameters{};
  /// [tokens][width]
  std::vector<int> columns{};
  int heads = 1;
  /// Whether a query attends only to the keys up to its own place.
  bool is_causal = false;
  float radius = 0;
  /// Whether it depends on earlier agents' actions, so that acting computes it agent by agent.
  bool follows_actions = false;
  /// Whether it is an output layer, which keeps float32 at any `precision`.
  bool is_output = false;
};

struct LayerGraph {
  /// Whether a group has a row of the input for each agent of a team. Otherwise it has one.
  bool is_of_team() const { return value >= 0; }
  /// Whether an agent cannot choose before the earlier ones have.
  bool acts_in_turn() const { return layers[output].follows_actions; }

  std::vector<Layer> layers;
  std::vector<float> constants;
  /// The features that the standard layers go on from; or for a team, the action head's outputs.
  int output = -1;
  /// For a team, each agent's value.
  int value = -1;
  /// An index is one-hot, and a Box's value is in the head's units. An agent that is out counts as
  /// having chosen zeros. The first agent gets only zeros, or with a `start_mark` a 1 in a column
  /// of its own, before the others.
  std::vector<ActionPart> action_parts;
  bool has_start_mark = false;
};

}  // namespace harl
