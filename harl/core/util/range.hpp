#pragma once

#include <cstdint>

namespace harl {

/// The integers in [begin, end).
struct Range {
  int begin = 0;
  int end = 0;

  int size() const { return end - begin; }
};

constexpr int divide_up(int count, int divisor) {
  return static_cast<int>((int64_t{count} + divisor - 1) / divisor);
}

/// Part `index` of [0, count) cut into `parts` ranges whose sizes differ by at most one.
constexpr Range even_part(int count, int parts, int index) {
  return {static_cast<int>(int64_t{count} * index / parts),
          static_cast<int>(int64_t{count} * (index + 1) / parts)};
}

}  // namespace harl
