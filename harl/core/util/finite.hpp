#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

namespace harl {

/// The position of the first NaN or infinity.
inline std::optional<int> first_non_finite(std::span<const float> values) {
  const auto found = std::ranges::find_if_not(values, [](float x) { return std::isfinite(x); });
  if (found == values.end()) return std::nullopt;
  return static_cast<int>(found - values.begin());
}

}  // namespace harl
