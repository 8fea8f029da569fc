// An activation followed by LayerNorm without its scale and shift, which are folded into the next
// layer's weights. Only the normalised rows are kept for the backward pass: the activations, and so
// their slopes, follow from those and two numbers a row. Hardswish needs its input as well.
#pragma once

#include "harl/kernels/matrix.hpp"

namespace harl {

enum class Activation { kNone, kRelu, kTanh, kSigmoid, kLeakyRelu, kSelu, kHardswish };

/// Hardswish gives each negative value twice, so its value does not tell its slope.
constexpr bool slope_needs_input(Activation activation) {
  return activation == Activation::kHardswish;
}

constexpr float kLayerNormEpsilon = 1e-5F;
constexpr float kLeakySlope = 0.01F;

struct RowMoments {
  float mean;
  float inverse_deviation;
};

struct NormalizedRows {
  Activation activation;
  Matrix rows;
  RowMoments* moments;
  /// What was activated. It is read only if `slope_needs_input`.
  ConstMatrix input{};
};

/// `input` may be `out.rows` itself, unless a later pass will need it.
void activate_and_normalize(ConstMatrix input, const NormalizedRows& out);

/// Turns the gradient of the normalised rows into that of the input, in place.
void normalize_backward(const NormalizedRows& saved, Matrix gradient);

/// Turns a change of the input into the change of the normalised rows, in place.
void normalize_tangent(const NormalizedRows& saved, Matrix tangent);

}  // namespace harl
