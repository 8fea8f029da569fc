#pragma once

#include <vector>

#include "harl/models/fused/fused_linear.hpp"
#include "harl/models/layers/layer_graph.hpp"

namespace harl {

/// The scale and shift of a LayerNorm that cannot be folded, since a residual or several layers
/// read it. Each pair of vectors is two padded rows.
class FusedScale {
 public:
  FusedScale(const Architecture& architecture, Architecture::Affine norm, int64_t gradient_offset);

  /// Both copy from a flat buffer.
  void fold(const float* weights) { copy_pair(weights, pair_); }
  void fold_direction(const float* direction) { copy_pair(direction, direction_); }

  void forward(ConstMatrix x, Matrix y) const;
  /// Turns the change of x into that of y.
  void tangent(ConstMatrix x, Matrix change) const;
  /// Turns the gradient of y into that of x, and writes or adds its own to a folded gradient.
  void backward(ConstMatrix x, Matrix gradient, float* folded_gradient, bool accumulate) const;

  int64_t gradient_size() const { return std::ssize(pair_); }
  void unfold_gradient(const BlockSums& sums, float* gradient) const;

 private:
  void copy_pair(const float* flat, AlignedFloats& pair) const;

  int width_;
  int64_t scale_;
  int64_t shift_;
  int64_t gradient_offset_;
  AlignedFloats pair_;
  AlignedFloats direction_;
};

/// A network as fused linear layers.
struct FusedLayers {
  /// How a layer of the graph is computed.
  struct Plan {
    /// Indices into `linears` and `scales`. A norm has no scale if the next layer has folded it.
    int linear = -1;
    int scale = -1;
    /// Whether it may write over its first input, which nothing else will read.
    bool overwrites_input = false;
    /// Whether it has a gradient, which it does if it depends on a parameter.
    bool learns = false;
  };

  /// Output layers keep float32, whatever the factors of the others are.
  FusedLayers(const Architecture& architecture, Factors factors);

  int cell_input(int layer) const { return hidden_count + 2 * layer; }
  int cell_recurrent(int layer) const { return cell_input(layer) + 1; }
  int head() const { return cell_input(cell_count); }

  Activation activation;
  int input_width;
  /// Whether the input is just the stored observation.
  bool input_is_stored;
  bool normalizes_input;
  int hidden_count;
  /// The recurrent layers.
  int cell_count;
  bool is_lstm;
  /// The hidden layers, each recurrent layer's input and recurrent products, and the outputs, none
  /// of which a team's network has. Then those of the graph.
  std::vector<FusedLinear> linears;
  /// Where each one's gradient starts in a folded gradient.
  std::vector<int64_t> gradient_offsets;
  int64_t gradient_size = 0;

  const LayerGraph* graph;
  /// One for each of its layers.
  std::vector<Plan> plans;
  std::vector<FusedScale> scales;

 private:
  void add(FusedLinear linear);
  void add_standard_layers(const Architecture& architecture, Factors factors);
  void add_graph(const Architecture& architecture, Factors factors);
};

}  // namespace harl
