// The element-wise part of one step of PyTorch's GRU, for a block of sequences:
//
//   r = sigmoid(i_r + h_r)   z = sigmoid(i_z + h_z)   n = tanh(i_n + r h_n)
//   hidden = (1 - z) n + z previous
//
// where i and h are the products with the input and with `previous`. A row of gates holds r, z and
// n at multiples of `padded(width)`, with zeros between them.
#pragma once

#include "harl/kernels/matrix.hpp"

namespace harl {

struct GruRows {
  Matrix input_gates;
  Matrix hidden_gates;
  Matrix previous;
  Matrix hidden;

  GruRows row_block(int first, int count) const {
    return {input_gates.row_block(first, count), hidden_gates.row_block(first, count),
            previous.row_block(first, count), hidden.row_block(first, count)};
  }
};

/// Writes `hidden`, and leaves r, z and n in `input_gates`.
void gru_forward(const GruRows& step);

/// Replaces both sets of gates by their gradients. The gradient of `hidden` is `from_above` plus
/// `carried`, which becomes the part of the gradient of `previous` that bypasses the gates.
void gru_backward(const GruRows& step, ConstMatrix from_above, Matrix carried);

/// Writes the change of `hidden`, given those of the other three.
void gru_tangent(const GruRows& step, const GruRows& tangent);

}  // namespace harl
