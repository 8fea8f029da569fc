#pragma once

#include <span>
#include <vector>

#include "harl/kernels/gru_gates.hpp"
#include "harl/kernels/layer_norm.hpp"
#include "harl/models/fused/fused_linear.hpp"
#include "harl/models/input_encoder.hpp"

namespace harl {

/// The standard network as a chain of fused linear layers.
struct FusedLayers {
  /// The output layer keeps float32, whatever the factors of the others are.
  FusedLayers(const Architecture& architecture, Factors factors);

  int gru_input(int layer) const { return hidden_count + 2 * layer; }
  int gru_recurrent(int layer) const { return gru_input(layer) + 1; }
  int head() const { return static_cast<int>(linears.size()) - 1; }

  Activation activation;
  /// Whether the input is just the stored observation.
  bool input_is_stored;
  bool normalizes_input;
  int hidden_count;
  int gru_count;
  /// The hidden layers, each GRU layer's input and recurrent products, and the outputs.
  std::vector<FusedLinear> linears;
  /// Where each one's gradient starts in a folded gradient, and then its whole size.
  std::vector<int64_t> gradient_offsets;
};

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
  void read_input(const InputEncoder& encoder, const Tile& tile);
  NormalizedRows normalize(Activation activation, ConstMatrix input, Matrix out);
  GruRows make_gru_rows();
  GruRows at_step(const GruRows& rows, int step) const;
  const float* masks_at(int step) const { return masks_.data() + step * sequences_; }
  /// What GRU layer `layer` reads.
  ConstMatrix below_gru(int layer) const;

  void forward_gru(int layer, ConstMatrix first_states);
  Matrix tangent_gru(int layer, ConstMatrix d_input);
  /// Replaces the gradient of the layer's output by that of its input.
  void backward_gru(int layer, Matrix gradient, float* folded_gradient, bool accumulate);

  const FusedLayers& layers_;
  Scratch& scratch_;
  int rows_;
  int sequences_;
  int length_;

  Matrix input_;
  std::span<NormalizedRows> hidden_;
  std::span<float> masks_;
  std::span<GruRows> gru_;
  /// What the outputs are computed from.
  NormalizedRows features_{};
  Matrix outputs_;
};

}  // namespace harl
