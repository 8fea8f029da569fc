#pragma once

#include <span>

#include "harl/kernels/lstm_gates.hpp"
#include "harl/models/fused/fused_layers.hpp"
#include "harl/models/input_encoder.hpp"

namespace harl {

/// A tile's way through the layers of a GRU or an LSTM, and back.
class RecurrentPass {
 public:
  /// Runs the forward pass on `input`. `first_states` has a row for each sequence.
  RecurrentPass(const FusedLayers& layers, const Tile& tile, ConstMatrix input,
                ConstMatrix first_states, Scratch& scratch);

  ConstMatrix outputs() const { return cells_.back().hidden; }
  /// The state after each step.
  void write_states(Matrix states) const;
  /// The change of the outputs, given that of the input.
  Matrix tangent(Matrix change);
  /// Replaces the gradient of the outputs by that of the input.
  void backward(Matrix gradient, float* folded_gradient, bool accumulate) const;

 private:
  /// A GRU leaves the cells empty.
  LstmRows make_rows() const;
  LstmRows at_step(const LstmRows& rows, int step) const;
  /// Sets what a step starts from to this state, or to zeros where an episode begins.
  void recall(ConstMatrix hidden, ConstMatrix cell, int step, const LstmRows& now) const;
  const float* masks_at(int step) const { return masks_.data() + step * sequences_; }
  ConstMatrix input_of(int layer) const { return layer == 0 ? input_ : cells_[layer - 1].hidden; }
  int state_width() const { return (layers_.is_lstm ? 2 : 1) * input_.cols; }

  void forward(int layer, ConstMatrix first_states);
  void backward(int layer, Matrix gradient, float* folded_gradient, bool accumulate) const;

  const FusedLayers& layers_;
  Scratch& scratch_;
  ConstMatrix input_;
  int sequences_;
  int length_;
  std::span<float> masks_;
  std::span<LstmRows> cells_;
};

}  // namespace harl
