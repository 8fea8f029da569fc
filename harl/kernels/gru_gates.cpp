#include "harl/kernels/gru_gates.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "harl/kernels/gru_gates.cpp"
#include <hwy/foreach_target.h>

#include "harl/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace harl::HWY_NAMESPACE {
namespace {

struct Gates {
  Vector reset;
  Vector update;
  Vector candidate;
};

HWY_INLINE Gates load_gates(const float* from, int gap) {
  return {load(from), load(from + gap), load(from + 2 * gap)};
}

HWY_INLINE void store_gates(const Gates& gates, float* to, int gap) {
  store(gates.reset, to);
  store(gates.update, to + gap);
  store(gates.candidate, to + 2 * gap);
}

/// How `hidden` changes with each gate's input product.
HWY_INLINE Gates slopes(const GruRows& step, int row, int col, int gap) {
  const auto [r, z, n] = load_gates(step.input_gates[row] + col, gap);
  const Vector candidate = (all(1) - z) * hn::NegMulAdd(n, n, all(1));
  return {candidate * load(step.hidden_gates[row] + col + 2 * gap) * hn::NegMulAdd(r, r, r),
          (load(step.previous[row] + col) - n) * hn::NegMulAdd(z, z, z), candidate};
}

HWY_FLATTEN void forward(const GruRows& rows) {
  const GruRows step = rows;  // A copy that the stores below cannot alias.
  const int width = step.hidden.cols;
  const int gap = padded(width);
  for (int row = 0; row < step.hidden.rows; ++row) {
    float* gates = step.input_gates[row];
    const float* recurrent = step.hidden_gates[row];
    // Two short loops overlap better than one long chain of dependent exponentials.
    for (int col = 0; col < width; col += kLanes) {
      // One division serves both sigmoids. The bounds of the exponential keep the product finite.
      const Vector over_reset =
          all(1) + bounded_exp(hn::Neg(load(gates + col) + load(recurrent + col)));
      const Vector over_update =
          all(1) + bounded_exp(hn::Neg(load(gates + gap + col) + load(recurrent + gap + col)));
      const Vector both = all(1) / (over_reset * over_update);
      store(both * over_update, gates + col);
      // Rounding must not take the share of the state that is kept above 1.
      store(hn::Min(all(1), both * over_reset), gates + gap + col);
    }
    for (int col = 0; col < width; col += kLanes) {
      const auto [r, z, input] = load_gates(gates + col, gap);
      const Vector n = hyperbolic_tangent(hn::MulAdd(r, load(recurrent + 2 * gap + col), input));
      store(n, gates + 2 * gap + col);
      store(hn::MulAdd(z, load(step.previous[row] + col) - n, n), step.hidden[row] + col);
    }
  }
}

void backward(const GruRows& rows, ConstMatrix from_above, Matrix carried) {
  const GruRows step = rows;
  const int gap = padded(step.hidden.cols);
  for (int row = 0; row < step.hidden.rows; ++row) {
    for (int col = 0; col < step.hidden.cols; col += kLanes) {
      const Vector change = load(from_above[row] + col) + load(carried[row] + col);
      const Gates gates = load_gates(step.input_gates[row] + col, gap);
      const Gates slope = slopes(step, row, col, gap);
      Gates gradient = {change * slope.reset, change * slope.update, change * slope.candidate};
      store_gates(gradient, step.input_gates[row] + col, gap);
      gradient.candidate *= gates.reset;
      store_gates(gradient, step.hidden_gates[row] + col, gap);
      store(change * gates.update, carried[row] + col);
    }
  }
}

void push_forward(const GruRows& step, const GruRows& tangent) {
  const int gap = padded(step.hidden.cols);
  for (int row = 0; row < step.hidden.rows; ++row) {
    for (int col = 0; col < step.hidden.cols; col += kLanes) {
      const Gates gates = load_gates(step.input_gates[row] + col, gap);
      const Gates slope = slopes(step, row, col, gap);
      const Gates input = load_gates(tangent.input_gates[row] + col, gap);
      const Gates recurrent = load_gates(tangent.hidden_gates[row] + col, gap);
      store(slope.reset * (input.reset + recurrent.reset) +
                slope.update * (input.update + recurrent.update) +
                slope.candidate * (input.candidate + gates.reset * recurrent.candidate) +
                gates.update * load(tangent.previous[row] + col),
            tangent.hidden[row] + col);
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

void gru_forward(const GruRows& step) { HWY_DYNAMIC_DISPATCH(forward)(step); }

void gru_backward(const GruRows& step, ConstMatrix from_above, Matrix carried) {
  HWY_DYNAMIC_DISPATCH(backward)(step, from_above, carried);
}

void gru_tangent(const GruRows& step, const GruRows& tangent) {
  HWY_DYNAMIC_DISPATCH(push_forward)(step, tangent);
}

}  // namespace harl
#endif
