// The activations and their slopes on single numbers, as a GPU's threads take them.
#pragma once

#include <cmath>

#include "harl/core/system/portable.hpp"
#include "harl/kernels/layer_norm.hpp"

namespace harl::gpu {

inline constexpr float kSeluSlope = 1.0507009873554805F;
inline constexpr float kSeluDepth = kSeluSlope * 1.6732632423543772F;

HARL_PORTABLE inline float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

/// A NaN stays one.
HARL_PORTABLE inline float activated(Activation activation, float x) {
  switch (activation) {
    case Activation::kRelu:
      return x < 0 ? 0 : x;
    case Activation::kTanh:
      return std::tanh(x);
    case Activation::kSigmoid:
      return sigmoid(x);
    case Activation::kLeakyRelu:
      return x < 0 ? x * kLeakySlope : x;
    case Activation::kSelu:
      return x > 0 ? x * kSeluSlope : std::expm1(x) * kSeluDepth;
    case Activation::kHardswish:
      return x > 3 ? x : (x < -3 ? 0 : x * (x + 3) / 6);  // NOLINT(*-nested-conditional-operator)
    default:
      return x;
  }
}

/// From what the activation was normalised to. `input` is read only if `slope_needs_input`.
HARL_PORTABLE inline float slope_of(Activation activation, float normalized, RowMoments moments,
                                    float input) {
  // An activation of exactly 0 was normalised to exactly this value.
  const bool positive = normalized > -moments.mean * moments.inverse_deviation;
  const auto value = [&] { return normalized / moments.inverse_deviation + moments.mean; };
  switch (activation) {
    case Activation::kRelu:
      return positive ? 1 : 0;
    case Activation::kTanh:
      return 1 - value() * value();
    case Activation::kSigmoid:
      return value() * (1 - value());
    case Activation::kLeakyRelu:
      return positive ? 1 : kLeakySlope;
    case Activation::kSelu:
      return positive ? kSeluSlope : value() + kSeluDepth;
    case Activation::kHardswish:
      if (input <= -3) return 0;
      return input < 3 ? input / 3 + 0.5F : 1;
    default:
      return 1;
  }
}

}  // namespace harl::gpu
