#pragma once

#include <algorithm>

#include "harl/core/system/portable.hpp"

namespace harl {

/// A number and its derivative with respect to one variable. It has the names that tensors have, so
/// a formula written once as a generic lambda gives the fused path its slope and autograd its
/// graph.
struct Dual {
  float value = 0;
  float slope = 0;

  /// A constant.
  HARL_PORTABLE Dual(double constant) : value(static_cast<float>(constant)) {}
  HARL_PORTABLE Dual(float at, float derivative) : value(at), slope(derivative) {}

  HARL_PORTABLE friend Dual operator+(Dual a, Dual b) {
    return {a.value + b.value, a.slope + b.slope};
  }
  HARL_PORTABLE friend Dual operator-(Dual a, Dual b) {
    return {a.value - b.value, a.slope - b.slope};
  }
  HARL_PORTABLE friend Dual operator-(Dual a) { return {-a.value, -a.slope}; }
  HARL_PORTABLE friend Dual operator*(Dual a, Dual b) {
    return {a.value * b.value, a.slope * b.value + a.value * b.slope};
  }

  /// A tie shares the slope, as in autograd. A NaN on either side gives a NaN.
  HARL_PORTABLE friend Dual minimum(Dual a, Dual b) {
    if (a.value < b.value) return a;
    return b.value < a.value ? b : (a + b) * 0.5;
  }
  HARL_PORTABLE friend Dual maximum(Dual a, Dual b) { return -minimum(-a, -b); }
  HARL_PORTABLE friend Dual clamp(Dual x, double low, double high) {
    const float kept = std::clamp(x.value, static_cast<float>(low), static_cast<float>(high));
    return {kept, kept == x.value ? x.slope : 0};
  }
};

}  // namespace harl
