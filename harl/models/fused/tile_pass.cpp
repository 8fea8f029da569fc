#include "harl/models/fused/tile_pass.hpp"

#include <algorithm>

#include "harl/kernels/copy_rows.hpp"

namespace harl {

// Stale bits past the width could be denormal, and slow the gradient's product down.
Matrix read_input(const FusedLayers& layers, const InputEncoder& encoder, const Tile& tile,
                  Scratch& scratch) {
  const Matrix input = scratch.matrix(tile.rows(), layers.input_width);
  if (layers.input_is_stored) {
    const std::span<const float*> rows = scratch.array<const float*>(input.rows);
    std::ranges::transform(tile.steps, rows.begin(), [&](const Step& step) {
      return tile.tracks[step.track].obs->values.row(step.t, step.env).data();
    });
    copy_rows(rows.data(), input);
    return input;
  }
  for (int row = 0; row < input.rows; ++row) {
    std::fill_n(input[row] + padded(input.cols) - kPanelWidth, kPanelWidth, 0.0F);
  }
  encoder.write_values(tile, input);
  return input;
}

TilePass::TilePass(const FusedLayers& layers, const InputEncoder& encoder, const Tile& tile,
                   ConstMatrix first_states, Scratch& scratch)
    : layers_(layers),
      scratch_(scratch),
      rows_(tile.rows()),
      input_(read_input(layers, encoder, tile, scratch)),
      hidden_(scratch.array<NormalizedRows>(layers.hidden_count)) {
  if (layers.graph != nullptr) graph_.emplace(layers, tile, input_, scratch);
  if (is_of_team()) {
    outputs_ = graph_->whole(layers.graph->value);
    if (tile.tracks[0].actions != nullptr)
      outputs_ = joined(graph_->whole(layers.graph->output), outputs_);
    return;
  }
  if (graph_) input_ = graph_->whole(layers.graph->output);
  if (layers.normalizes_input) normalize(Activation::kNone, input_, input_);

  features_.rows = input_;
  for (int layer = 0; layer < layers.hidden_count; ++layer) {
    const Matrix sums = scratch.matrix(rows_, layers.linears[layer].outputs());
    layers.linears[layer].forward(features_.rows, sums);
    const Matrix out =
        slope_needs_input(layers.activation) ? scratch.zeros(rows_, sums.cols) : sums;
    features_ = hidden_[layer] = normalize(layers.activation, sums, out);
  }
  if (layers.cell_count > 0) {
    recurrent_.emplace(layers, tile, features_.rows, first_states, scratch);
    features_ = normalize(Activation::kNone, recurrent_->outputs(),
                          scratch.matrix(rows_, features_.rows.cols));
  }
  outputs_ = scratch.matrix(rows_, layers.linears[layers.head()].outputs());
  layers.linears[layers.head()].forward_normalized(features_.rows, outputs_);
}

NormalizedRows TilePass::normalize(Activation activation, ConstMatrix input, Matrix out) {
  const NormalizedRows result{activation, out, scratch_.array<RowMoments>(rows_).data(), input};
  activate_and_normalize(input, result);
  return result;
}

Matrix TilePass::joined(ConstMatrix actions, ConstMatrix values) {
  const Matrix both = scratch_.matrix(rows_, actions.cols + 1);
  for (int row = 0; row < rows_; ++row)
    *std::ranges::copy(actions.row(row), both[row]).out = values[row][0];
  return both;
}

void TilePass::write_states(Matrix states) const {
  if (recurrent_) recurrent_->write_states(states);
}

Matrix TilePass::tangent() {
  Matrix change = graph_ ? graph_->tangent() : Matrix();
  // No divergence looks at the values.
  if (is_of_team()) return joined(change, scratch_.zeros(rows_, 1));
  for (int layer = 0; layer < layers_.hidden_count; ++layer) {
    const Matrix next = scratch_.matrix(rows_, hidden_[layer].rows.cols);
    layers_.linears[layer].tangent(below(layer), change, next);
    normalize_tangent(hidden_[layer], next);
    change = next;
  }
  if (recurrent_) {
    change = recurrent_->tangent(change);
    normalize_tangent(features_, change);
  }
  const Matrix d_outputs = scratch_.matrix(rows_, outputs_.cols);
  layers_.linears[layers_.head()].tangent(features_.rows, change, d_outputs);
  return d_outputs;
}

void TilePass::backward(ConstMatrix d_outputs, float* folded_gradient, bool accumulate) {
  if (is_of_team()) return backward_of_team(d_outputs, folded_gradient, accumulate);
  Scratch scratch;
  // Each step takes the gradient of a layer's output to that of its input.
  const auto through = [&](int index, ConstMatrix input, ConstMatrix gradient) {
    const FusedLinear& linear = layers_.linears[index];
    linear.weight_gradient(input, gradient, folded_gradient + layers_.gradient_offsets[index],
                           accumulate);
    if (index == 0 && !graph_) return Matrix();
    const Matrix earlier = scratch.matrix(rows_, input.cols);
    linear.input_gradient(gradient, earlier, false);
    return earlier;
  };

  Matrix gradient = through(layers_.head(), features_.rows, d_outputs);
  if (recurrent_) {
    normalize_backward(features_, gradient);
    recurrent_->backward(gradient, folded_gradient, accumulate);
  }
  for (int layer = layers_.hidden_count - 1; layer >= 0; --layer) {
    normalize_backward(hidden_[layer], gradient);
    gradient = through(layer, below(layer), gradient);
  }
  if (graph_) graph_->backward(gradient, {}, folded_gradient, accumulate);
}

void TilePass::backward_of_team(ConstMatrix d_outputs, float* folded_gradient,
                                bool accumulate) const {
  Scratch scratch;
  const Matrix d_actions = scratch.zeros(rows_, d_outputs.cols - 1);
  const Matrix d_values = scratch.zeros(rows_, 1);
  for (int row = 0; row < rows_; ++row) {
    std::copy_n(d_outputs[row], d_actions.cols, d_actions[row]);
    d_values[row][0] = d_outputs[row][d_actions.cols];
  }
  graph_->backward(d_actions, d_values, folded_gradient, accumulate);
}

}  // namespace harl
