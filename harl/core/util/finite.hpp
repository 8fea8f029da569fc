#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <span>

namespace harl {

/// The position of the first NaN or infinity.
inline std::optional<int> first_non_finite(std::span<const float> values) {
  // A finite sum clears all its terms, and sums in lanes are several times as fast as a search.
  constexpr size_t kLanes = 32;
  size_t cleared = 0;
  if (values.size() >= kLanes) {
    std::array<float, kLanes> sums{};
    for (; cleared + kLanes <= values.size(); cleared += kLanes) {
#pragma GCC unroll kLanes
      for (size_t lane = 0; lane < kLanes; ++lane) sums[lane] += values[cleared + lane];
    }
    if (!std::isfinite(std::reduce(sums.begin(), sums.end()))) cleared = 0;
  }
  const auto found = std::find_if_not(values.begin() + cleared, values.end(),
                                      [](float x) { return std::isfinite(x); });
  if (found == values.end()) return std::nullopt;
  return static_cast<int>(found - values.begin());
}

}  // namespace harl
