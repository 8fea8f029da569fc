#include "harl/models/fused/tile_pass.hpp"

#include <algorithm>

#include "harl/kernels/copy_rows.hpp"
#include "harl/kernels/elementwise.hpp"

namespace harl {

FusedLayers::FusedLayers(const Architecture& architecture, Factors factors)
    : activation(architecture.activation),
      input_is_stored(!architecture.normalizes_observations &&
                      architecture.input.width() == architecture.input.observation.value_count()),
      normalizes_input(architecture.input_norm.weight >= 0),
      hidden_count(static_cast<int>(architecture.hidden.size())),
      gru_count(static_cast<int>(architecture.gru.size())),
      gradient_offsets{0} {
  using Affine = Architecture::Affine;
  const auto add = [&](const std::vector<Affine>& parts, Affine norm, int gates, Factors own) {
    linears.emplace_back(architecture, parts, norm, gates, own);
    gradient_offsets.push_back(gradient_offsets.back() + linears.back().gradient_size());
  };
  Affine norm = architecture.input_norm;
  for (const Architecture::Hidden& layer : architecture.hidden) {
    add({layer.linear}, norm, 1, factors);
    norm = layer.norm;
  }
  for (const Architecture::Gru& layer : architecture.gru) {
    add({layer.input}, norm, 3, factors);
    add({layer.recurrent}, {}, 3, factors);
    norm = {};
  }
  add(architecture.outputs, gru_count > 0 ? architecture.gru_norm : norm, 1, Factors::kFloat32);
}

TilePass::TilePass(const FusedLayers& layers, const InputEncoder& encoder, const Tile& tile,
                   ConstMatrix first_states, Scratch& scratch)
    : layers_(layers),
      scratch_(scratch),
      rows_(tile.rows()),
      sequences_(tile.sequences),
      length_(tile.length()),
      input_(scratch.matrix(rows_, layers.linears.front().inputs())),
      hidden_(scratch.array<NormalizedRows>(layers.hidden_count)) {
  read_input(encoder, tile);
  if (layers.normalizes_input) normalize(Activation::kNone, input_, input_);

  features_.rows = input_;
  for (int layer = 0; layer < layers.hidden_count; ++layer) {
    const Matrix sums = scratch.matrix(rows_, layers.linears[layer].outputs());
    layers.linears[layer].forward(features_.rows, sums);
    const Matrix out =
        slope_needs_input(layers.activation) ? scratch.zeros(rows_, sums.cols) : sums;
    features_ = hidden_[layer] = normalize(layers.activation, sums, out);
  }

  if (layers.gru_count > 0) {
    masks_ = scratch.array<float>(rows_);
    InputEncoder::write_masks(tile, masks_);
    gru_ = scratch.array<GruRows>(layers.gru_count);
    for (int layer = 0; layer < layers.gru_count; ++layer) forward_gru(layer, first_states);
    features_ = normalize(Activation::kNone, gru_.back().hidden,
                          scratch.matrix(rows_, features_.rows.cols));
  }

  outputs_ = scratch.matrix(rows_, layers.linears.back().outputs());
  layers.linears.back().forward_normalized(features_.rows, outputs_);
}

// Stale bits past the width could be denormal, and slow the gradient's product down.
void TilePass::read_input(const InputEncoder& encoder, const Tile& tile) {
  if (layers_.input_is_stored) {
    const std::span<const float*> rows = scratch_.array<const float*>(rows_);
    std::ranges::transform(tile.steps, rows.begin(), [&](const Step& step) {
      return tile.tracks[step.track].obs->values.row(step.t, step.env).data();
    });
    return copy_rows(rows.data(), input_);
  }
  for (int row = 0; row < rows_; ++row) {
    std::fill_n(input_[row] + padded(input_.cols) - kPanelWidth, kPanelWidth, 0.0F);
  }
  encoder.write_values(tile, input_);
}

NormalizedRows TilePass::normalize(Activation activation, ConstMatrix input, Matrix out) {
  const NormalizedRows result{activation, out, scratch_.array<RowMoments>(rows_).data(), input};
  activate_and_normalize(input, result);
  return result;
}

GruRows TilePass::make_gru_rows() {
  const int width = features_.rows.cols;
  const int gates = 3 * padded(width);
  const GruRows rows{scratch_.matrix(rows_, gates), scratch_.matrix(rows_, gates),
                     scratch_.matrix(rows_, width), scratch_.matrix(rows_, width)};
  std::fill_n(rows.previous.data, sequences_ * rows.previous.stride, 0.0F);
  return rows;
}

GruRows TilePass::at_step(const GruRows& rows, int step) const {
  return rows.row_block(step * sequences_, sequences_);
}

ConstMatrix TilePass::below_gru(int layer) const {
  return layer == 0 ? hidden_.back().rows : gru_[layer - 1].hidden;
}

void TilePass::forward_gru(int layer, ConstMatrix first_states) {
  const GruRows all = gru_[layer] = make_gru_rows();
  const int width = all.hidden.cols;
  for (int row = 0; row < sequences_; ++row) {
    std::copy_n(first_states[row] + layer * width, width, all.previous[row]);
  }
  layers_.linears[layers_.gru_input(layer)].forward(below_gru(layer), all.input_gates);
  for (int step = 0; step < length_; ++step) {
    const GruRows now = at_step(all, step);
    scale_rows(step == 0 ? now.previous : at_step(all, step - 1).hidden, masks_at(step),
               now.previous);
    layers_.linears[layers_.gru_recurrent(layer)].forward(now.previous, now.hidden_gates);
    gru_forward(now);
  }
}

void TilePass::write_states(Matrix states) const {
  for (size_t layer = 0; layer < gru_.size(); ++layer) {
    const ConstMatrix hidden = gru_[layer].hidden;
    for (int row = 0; row < rows_; ++row) {
      std::ranges::copy(hidden.row(row), states[row] + layer * hidden.cols);
    }
  }
}

Matrix TilePass::tangent() {
  Matrix change;
  for (int layer = 0; layer < layers_.hidden_count; ++layer) {
    const Matrix next = scratch_.matrix(rows_, hidden_[layer].rows.cols);
    layers_.linears[layer].tangent(layer == 0 ? input_ : hidden_[layer - 1].rows, change, next);
    normalize_tangent(hidden_[layer], next);
    change = next;
  }
  for (int layer = 0; layer < layers_.gru_count; ++layer) change = tangent_gru(layer, change);
  if (layers_.gru_count > 0) normalize_tangent(features_, change);
  const Matrix d_outputs = scratch_.matrix(rows_, outputs_.cols);
  layers_.linears.back().tangent(features_.rows, change, d_outputs);
  return d_outputs;
}

Matrix TilePass::tangent_gru(int layer, ConstMatrix d_input) {
  const GruRows all = make_gru_rows();
  layers_.linears[layers_.gru_input(layer)].tangent(below_gru(layer), d_input, all.input_gates);
  for (int step = 0; step < length_; ++step) {
    const GruRows now = at_step(gru_[layer], step);
    const GruRows change = at_step(all, step);
    if (step > 0) scale_rows(at_step(all, step - 1).hidden, masks_at(step), change.previous);
    layers_.linears[layers_.gru_recurrent(layer)].tangent(now.previous, change.previous,
                                                          change.hidden_gates);
    gru_tangent(now, change);
  }
  return all.hidden;
}

void TilePass::backward(ConstMatrix d_outputs, float* folded_gradient, bool accumulate) {
  Scratch scratch;
  // Each step takes the gradient of a layer's output to that of its input.
  const auto through = [&](int index, ConstMatrix input, ConstMatrix gradient) {
    const FusedLinear& linear = layers_.linears[index];
    linear.weight_gradient(input, gradient, folded_gradient + layers_.gradient_offsets[index],
                           accumulate);
    if (index == 0) return Matrix();
    const Matrix below = scratch.matrix(rows_, input.cols);
    linear.input_gradient(gradient, below, false);
    return below;
  };
  Matrix gradient = through(layers_.head(), features_.rows, d_outputs);
  if (layers_.gru_count > 0) normalize_backward(features_, gradient);
  for (int layer = layers_.gru_count - 1; layer >= 0; --layer) {
    backward_gru(layer, gradient, folded_gradient, accumulate);
  }
  for (int layer = layers_.hidden_count - 1; layer >= 0; --layer) {
    normalize_backward(hidden_[layer], gradient);
    gradient = through(layer, layer == 0 ? input_ : hidden_[layer - 1].rows, gradient);
  }
}

void TilePass::backward_gru(int layer, Matrix gradient, float* folded_gradient, bool accumulate) {
  const GruRows& all = gru_[layer];
  const int input = layers_.gru_input(layer);
  const int recurrent = layers_.gru_recurrent(layer);
  Scratch scratch;
  const Matrix carried = scratch.zeros(sequences_, gradient.cols);
  for (int step = length_ - 1; step >= 0; --step) {
    const GruRows now = at_step(all, step);
    gru_backward(now, gradient.row_block(step * sequences_, sequences_), carried);
    if (step == 0) break;  // The stored first state is a constant.
    layers_.linears[recurrent].input_gradient(now.hidden_gates, carried, true);
    scale_rows(carried, masks_at(step), carried);
  }
  layers_.linears[recurrent].weight_gradient(all.previous, all.hidden_gates,
                                             folded_gradient + layers_.gradient_offsets[recurrent],
                                             accumulate);
  layers_.linears[input].weight_gradient(below_gru(layer), all.input_gates,
                                         folded_gradient + layers_.gradient_offsets[input],
                                         accumulate);
  layers_.linears[input].input_gradient(all.input_gates, gradient, false);
}

}  // namespace harl
