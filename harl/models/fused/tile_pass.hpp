#pragma once

#include <optional>
#include <span>

#include "harl/models/fused/graph_pass.hpp"
#include "harl/models/fused/recurrent_pass.hpp"

namespace harl {

/// A tile's input, which is zero past its width.
Matrix read_input(const FusedLayers& layers, const InputEncoder& encoder, const Tile& tile,
                  Scratch& scratch);

/// One tile's way through the network and back. Its activations live in a Scratch, and stay in the
/// cache from the input to the gradient.
class TilePass {
 public:
  /// Runs the forward pass. `first_states` has a row for each sequence.
  TilePass(const FusedLayers& layers, const InputEncoder& encoder, const Tile& tile,
           ConstMatrix first_states, Scratch& scratch);

  ConstMatrix outputs() const { return outputs_; }
  /// The recurrent state after each step.
  void write_states(Matrix states) const;

  /// The change of the outputs along the direction that the layers have folded.
  Matrix tangent();

  /// Writes `folded_gradient`, or adds to it. It uses up the activations, so it comes last. Its own
  /// working memory comes from the calling thread, which need not be that of the forward pass.
  void backward(ConstMatrix d_outputs, float* folded_gradient, bool accumulate);

 private:
  bool is_of_team() const { return graph_ && layers_.graph->is_of_team(); }
  NormalizedRows normalize(Activation activation, ConstMatrix input, Matrix out);
  ConstMatrix below(int layer) const { return layer == 0 ? input_ : hidden_[layer - 1].rows; }
  /// A team's outputs, of those for its actions and its values.
  Matrix joined(ConstMatrix actions, ConstMatrix values);
  void backward_of_team(ConstMatrix d_outputs, float* folded_gradient, bool accumulate) const;

  const FusedLayers& layers_;
  Scratch& scratch_;
  int rows_;
  /// What the first hidden layer reads.
  Matrix input_;
  std::optional<GraphPass> graph_;
  std::span<NormalizedRows> hidden_;
  std::optional<RecurrentPass> recurrent_;
  /// What the outputs are computed from.
  NormalizedRows features_{};
  Matrix outputs_;
};

}  // namespace harl
