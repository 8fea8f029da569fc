#pragma once

#include <span>

#include "harl/kernels/attention.hpp"
#include "harl/models/fused/fused_layers.hpp"
#include "harl/models/input_encoder.hpp"

namespace harl {

/// A tile's way through a `LayerGraph` and back. A layer's value has a row for each token.
class GraphPass {
 public:
  /// It computes nothing yet.
  GraphPass(const FusedLayers& layers, const Tile& tile, Matrix input, Scratch& scratch);

  /// Computes a layer, and those that it needs, unless that has been done.
  Matrix whole(int index);
  /// The same for one member of a team, with a row for each group. The earlier members must have
  /// been asked for, and have chosen their actions.
  Matrix of_member(int index, int member);

  /// The change of the graph's output along the direction that the layers have folded.
  Matrix tangent();

  /// Writes the graph's part of `folded_gradient`, or adds to it. `d_value` is empty unless it is a
  /// team's. It uses both gradients as working memory.
  void backward(Matrix d_output, Matrix d_value, float* folded_gradient, bool accumulate) const;

 private:
  static constexpr int kEveryone = -1;

  /// What the forward pass keeps of a layer.
  struct Kept {
    Matrix value;
    /// A norm's rows before their scale, a GELU's slopes, or the weights of tokens.
    Matrix inner;
    RowMoments* moments;
    /// The members that it has been computed for.
    int members;
  };
  class Gradients;

  const Layer& layer(int index) const { return layers_.graph->layers[index]; }
  Matrix input(int index, int which = 0) const { return kept_[layer(index).inputs[which]].value; }
  /// Each group's tokens.
  Tokens tokens(Matrix matrix) const;
  /// All rows, or one member's.
  Matrix rows_of(Matrix matrix, int member) const;
  NormalizedRows normalized(int index, int member = kEveryone) const;
  /// For a layer that only moves numbers: calls `visit(input, its row, where that row goes)`, in a
  /// matrix that is laid out as the layer's value.
  template <class Visit>
  void for_each_piece(int index, Matrix all, const Visit& visit) const;

  // In graph_forward.cpp.
  void allocate(int index);
  void compute(int index, int member);
  void select(int index) const;
  void write_earlier_actions(int index, int member) const;
  void attend(int index, int member);
  void average(int index);
  void find_present(int index) const;
  void link(int index) const;

  // In graph_slopes.cpp.
  Matrix tangent_of(int index, std::span<const Matrix> changes);
  void backward(int index, Matrix gradient, Gradients& gradients, float* folded_gradient,
                bool accumulate) const;
  void attend_backward(int index, Matrix gradient, Gradients& gradients) const;

  const FusedLayers& layers_;
  Scratch& scratch_;
  Tile tile_;
  Matrix input_;
  /// The rows of the input that make one group.
  int team_;
  int groups_;
  std::span<Kept> kept_;
};

template <class Visit>
void GraphPass::for_each_piece(int index, Matrix all, const Visit& visit) const {
  const Layer& own = layer(index);
  int first_token = 0;
  int first_column = 0;
  for (const int part : own.inputs) {
    const int tokens = layer(part).tokens;
    const int width = layer(part).width;
    for (int row = 0; row < input_.rows; ++row) {
      for (int token = 0; token < std::min(tokens, own.tokens); ++token) {
        visit(part, row * tokens + token,
              std::span(all[row * own.tokens + first_token + token] + first_column, width));
      }
    }
    own.kind == Layer::Kind::kStack ? first_token += tokens : first_column += width;
  }
}

}  // namespace harl
