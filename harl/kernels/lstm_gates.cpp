#include "harl/kernels/lstm_gates.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "harl/kernels/lstm_gates.cpp"
#include <hwy/foreach_target.h>

#include "harl/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace harl::HWY_NAMESPACE {
namespace {

struct Gates {
  Vector input;
  Vector forget;
  Vector candidate;
  Vector output;
};

HWY_INLINE Gates load_gates(const float* from, int gap) {
  return {load(from), load(from + gap), load(from + 2 * gap), load(from + 3 * gap)};
}

/// How `cell` changes with the sums of the first three gates, and `hidden` with that of the last.
/// `through` gets how `hidden` changes with `cell`.
HWY_INLINE Gates slopes(const LstmRows& step, int row, int col, int gap, Vector& through) {
  const auto [i, f, g, o] = load_gates(step.input_gates[row] + col, gap);
  const Vector squashed = hyperbolic_tangent(load(step.cell[row] + col));
  through = o * hn::NegMulAdd(squashed, squashed, all(1));
  return {g * hn::NegMulAdd(i, i, i), load(step.previous_cell[row] + col) * hn::NegMulAdd(f, f, f),
          i * hn::NegMulAdd(g, g, all(1)), squashed * hn::NegMulAdd(o, o, o)};
}

HWY_FLATTEN void forward(const LstmRows& rows) {
  const LstmRows step = rows;  // A copy that the stores below cannot alias.
  const int width = step.hidden.cols;
  const int gap = padded(width);
  for (int row = 0; row < step.hidden.rows; ++row) {
    float* gates = step.input_gates[row];
    const float* recurrent = step.hidden_gates[row];
    // Short loops overlap better than one long chain of dependent exponentials.
    for (int gate = 0; gate < 4; ++gate) {
      for (int at = gate * gap; at < gate * gap + width; at += kLanes) {
        const Vector sum = load(gates + at) + load(recurrent + at);
        store(gate == 2 ? hyperbolic_tangent(sum) : sigmoid(sum), gates + at);
      }
    }
    for (int col = 0; col < width; col += kLanes) {
      const auto [i, f, g, o] = load_gates(gates + col, gap);
      const Vector cell = hn::MulAdd(f, load(step.previous_cell[row] + col), i * g);
      store(cell, step.cell[row] + col);
      store(o * hyperbolic_tangent(cell), step.hidden[row] + col);
    }
  }
}

HWY_FLATTEN void backward(const LstmRows& rows, ConstMatrix from_above, ConstMatrix carried,
                          Matrix carried_cell) {
  const LstmRows step = rows;
  const int gap = padded(step.hidden.cols);
  for (int row = 0; row < step.hidden.rows; ++row) {
    for (int col = 0; col < step.hidden.cols; col += kLanes) {
      float* gates = step.input_gates[row] + col;
      Vector through = all(0);
      const Gates slope = slopes(step, row, col, gap, through);
      const Vector d_hidden = load(from_above[row] + col) + load(carried[row] + col);
      const Vector d_cell = hn::MulAdd(d_hidden, through, load(carried_cell[row] + col));
      store(d_cell * load(gates + gap), carried_cell[row] + col);
      store(d_cell * slope.input, gates);
      store(d_cell * slope.forget, gates + gap);
      store(d_cell * slope.candidate, gates + 2 * gap);
      store(d_hidden * slope.output, gates + 3 * gap);
    }
  }
}

void push_forward(const LstmRows& step, const LstmRows& tangent) {
  const int gap = padded(step.hidden.cols);
  for (int row = 0; row < step.hidden.rows; ++row) {
    for (int col = 0; col < step.hidden.cols; col += kLanes) {
      Vector through = all(0);
      const Gates slope = slopes(step, row, col, gap, through);
      const Gates a = load_gates(tangent.input_gates[row] + col, gap);
      const Gates b = load_gates(tangent.hidden_gates[row] + col, gap);
      const Vector cell =
          slope.input * (a.input + b.input) + slope.forget * (a.forget + b.forget) +
          slope.candidate * (a.candidate + b.candidate) +
          load(step.input_gates[row] + col + gap) * load(tangent.previous_cell[row] + col);
      store(cell, tangent.cell[row] + col);
      store(through * cell + slope.output * (a.output + b.output), tangent.hidden[row] + col);
    }
  }
}

}  // namespace
}  // namespace harl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harl {

HWY_EXPORT(forward);
HWY_EXPORT(backward);
HWY_EXPORT(push_forward);

void lstm_forward(const LstmRows& step) { HWY_DYNAMIC_DISPATCH(forward)(step); }

void lstm_backward(const LstmRows& step, ConstMatrix from_above, ConstMatrix carried,
                   Matrix carried_cell) {
  HWY_DYNAMIC_DISPATCH(backward)(step, from_above, carried, carried_cell);
}

void lstm_tangent(const LstmRows& step, const LstmRows& tangent) {
  HWY_DYNAMIC_DISPATCH(push_forward)(step, tangent);
}

}  // namespace harl
#endif
