#include "harl/models/fused/recurrent_pass.hpp"

#include <algorithm>

#include "harl/kernels/elementwise.hpp"

namespace harl {

RecurrentPass::RecurrentPass(const FusedLayers& layers, const Tile& tile, ConstMatrix input,
                             ConstMatrix first_states, Scratch& scratch)
    : layers_(layers),
      scratch_(scratch),
      input_(input),
      sequences_(tile.sequences),
      length_(tile.length()),
      masks_(scratch.array<float>(tile.rows())),
      cells_(scratch.array<LstmRows>(layers.cell_count)) {
  InputEncoder::write_masks(tile, masks_);
  for (int layer = 0; layer < layers.cell_count; ++layer) forward(layer, first_states);
}

LstmRows RecurrentPass::make_rows() const {
  const int gates = (layers_.is_lstm ? 4 : 3) * padded(input_.cols);
  const auto state = [&] {
    const Matrix rows = scratch_.matrix(input_.rows, input_.cols);
    std::fill_n(rows.data, sequences_ * rows.stride, 0.0F);
    return rows;
  };
  // An LSTM never reads a step's recurrent product again, so all steps share one.
  const int products = layers_.is_lstm ? sequences_ : input_.rows;
  LstmRows rows{{scratch_.matrix(input_.rows, gates), scratch_.matrix(products, gates), state(),
                 scratch_.matrix(input_.rows, input_.cols)}};
  if (layers_.is_lstm) {
    rows.previous_cell = state();
    rows.cell = scratch_.matrix(input_.rows, input_.cols);
  }
  return rows;
}

LstmRows RecurrentPass::at_step(const LstmRows& rows, int step) const {
  const auto own = [&](Matrix all) {
    return all.rows < input_.rows ? all : all.row_block(step * sequences_, sequences_);
  };
  return {{own(rows.input_gates), own(rows.hidden_gates), own(rows.previous), own(rows.hidden)},
          own(rows.previous_cell),
          own(rows.cell)};
}

void RecurrentPass::recall(ConstMatrix hidden, ConstMatrix cell, int step,
                           const LstmRows& now) const {
  scale_rows(hidden, masks_at(step), now.previous);
  if (layers_.is_lstm) scale_rows(cell, masks_at(step), now.previous_cell);
}

void RecurrentPass::forward(int layer, ConstMatrix first_states) {
  const LstmRows all = cells_[layer] = make_rows();
  const int width = input_.cols;
  for (int row = 0; row < sequences_; ++row) {
    const float* stored = first_states[row] + layer * state_width();
    std::copy_n(stored, width, all.previous[row]);
    if (layers_.is_lstm) std::copy_n(stored + width, width, all.previous_cell[row]);
  }
  layers_.linears[layers_.cell_input(layer)].forward(input_of(layer), all.input_gates);
  ConstMatrix hidden = at_step(all, 0).previous;
  ConstMatrix cell = at_step(all, 0).previous_cell;
  for (int step = 0; step < length_; ++step) {
    const LstmRows now = at_step(all, step);
    recall(std::exchange(hidden, now.hidden), std::exchange(cell, now.cell), step, now);
    layers_.linears[layers_.cell_recurrent(layer)].forward(now.previous, now.hidden_gates);
    layers_.is_lstm ? lstm_forward(now) : gru_forward(now);
  }
}

void RecurrentPass::write_states(Matrix states) const {
  for (size_t layer = 0; layer < cells_.size(); ++layer) {
    for (int row = 0; row < input_.rows; ++row) {
      float* next =
          std::ranges::copy(cells_[layer].hidden.row(row), states[row] + layer * state_width()).out;
      if (layers_.is_lstm) std::ranges::copy(cells_[layer].cell.row(row), next);
    }
  }
}

Matrix RecurrentPass::tangent(Matrix change) {
  for (int layer = 0; layer < layers_.cell_count; ++layer) {
    const LstmRows all = make_rows();
    layers_.linears[layers_.cell_input(layer)].tangent(input_of(layer), change, all.input_gates);
    for (int step = 0; step < length_; ++step) {
      const LstmRows now = at_step(cells_[layer], step);
      const LstmRows moved = at_step(all, step);
      if (step > 0) recall(at_step(all, step - 1).hidden, at_step(all, step - 1).cell, step, moved);
      layers_.linears[layers_.cell_recurrent(layer)].tangent(now.previous, moved.previous,
                                                             moved.hidden_gates);
      layers_.is_lstm ? lstm_tangent(now, moved) : gru_tangent(now, moved);
    }
    change = all.hidden;
  }
  return change;
}

void RecurrentPass::backward(Matrix gradient, float* folded_gradient, bool accumulate) const {
  for (int layer = layers_.cell_count - 1; layer >= 0; --layer)
    backward(layer, gradient, folded_gradient, accumulate);
}

void RecurrentPass::backward(int layer, Matrix gradient, float* folded_gradient,
                             bool accumulate) const {
  const LstmRows& all = cells_[layer];
  const int input = layers_.cell_input(layer);
  const int recurrent = layers_.cell_recurrent(layer);
  const bool is_lstm = layers_.is_lstm;
  Scratch scratch;
  const Matrix carried = scratch.zeros(sequences_, gradient.cols);
  const Matrix carried_cell = scratch.zeros(is_lstm ? sequences_ : 0, gradient.cols);
  for (int step = length_ - 1; step >= 0; --step) {
    const LstmRows now = at_step(all, step);
    const Matrix from_above = gradient.row_block(step * sequences_, sequences_);
    is_lstm ? lstm_backward(now, from_above, carried, carried_cell)
            : gru_backward(now, from_above, carried);
    if (step == 0) break;  // The stored first state is a constant.
    layers_.linears[recurrent].input_gradient(is_lstm ? now.input_gates : now.hidden_gates, carried,
                                              !is_lstm);
    scale_rows(carried, masks_at(step), carried);
    scale_rows(carried_cell, masks_at(step), carried_cell);
  }
  layers_.linears[recurrent].weight_gradient(
      all.previous, is_lstm ? all.input_gates : all.hidden_gates,
      folded_gradient + layers_.gradient_offsets[recurrent], accumulate);
  layers_.linears[input].weight_gradient(input_of(layer), all.input_gates,
                                         folded_gradient + layers_.gradient_offsets[input],
                                         accumulate);
  layers_.linears[input].input_gradient(all.input_gates, gradient, false);
}

}  // namespace harl
