// The element-wise part of one step of PyTorch's LSTM, for a block of sequences:
//
//   cell = sigmoid(f) previous_cell + sigmoid(i) tanh(g)      hidden = sigmoid(o) tanh(cell)
//
// where each of i, f, g and o is the sum of a product with the input and one with `previous`. A row
// of gates holds them at multiples of `padded(width)`, with zeros between them.
#pragma once

#include "harl/kernels/gru_gates.hpp"

namespace harl {

struct LstmRows : GruRows {
  Matrix previous_cell;
  Matrix cell;
};

/// Writes `cell` and `hidden`, and leaves the activated gates in `input_gates`.
void lstm_forward(const LstmRows& step);

/// Replaces `input_gates` by the gradient that both sets of gates have. That of `hidden` is
/// `from_above` plus `carried`. `carried_cell` has that of `cell`, and gets that of
/// `previous_cell`.
void lstm_backward(const LstmRows& step, ConstMatrix from_above, ConstMatrix carried,
                   Matrix carried_cell);

/// Writes the changes of `cell` and `hidden`, given those of the gates and of `previous_cell`.
void lstm_tangent(const LstmRows& step, const LstmRows& tangent);

}  // namespace harl
