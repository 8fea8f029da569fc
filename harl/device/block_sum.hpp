#pragma once

#include "harl/core/system/kernel.hpp"
#include "harl/core/util/range.hpp"

namespace harl {

/// The threads of a block that works through part of an array, and the elements of that part.
inline constexpr int kArrayThreads = 256;
inline constexpr int kElementsPerBlock = 2048;

inline constexpr int kSumWarps = kArrayThreads / kWarpSize;
inline constexpr int kBlockSumBytes = kSumWarps * sizeof(double);

/// Every thread gets the sum of `term(0)` to `term(count - 1)`, whose order depends on `count`
/// alone. It uses `kBlockSumBytes` of shared memory.
template <class Term>
HARL_PORTABLE double block_sum(const Block& block, int count, const Term& term) {
  auto* parts = reinterpret_cast<double*>(block.shared);
  block.each_row(kSumWarps, [&](int warp, Lanes lanes) {
    const Range own = even_part(count, kSumWarps, warp);
    const double sum =
        lanes.sum(own.end - own.begin, [&](int i) -> double { return term(own.begin + i); });
    lanes.each(1, [&](int) { parts[warp] = sum; });
  });
  double total = 0;
  for (int warp = 0; warp < kSumWarps; ++warp) total += parts[warp];
  block.each(0, [](int) {});  // All have read the parts before they are written again.
  return total;
}

/// A block's part of an array of `size` elements.
struct BlockPart {
  HARL_PORTABLE BlockPart(int64_t size, int index, int span = kElementsPerBlock)
      : first(int64_t{index} * span),
        count(static_cast<int>(size - first < span ? size - first : span)) {}

  /// How many there are.
  static constexpr int of(int64_t size, int span = kElementsPerBlock) {
    return static_cast<int>((size + span - 1) / span);
  }

  int64_t first;
  int count;
};

}  // namespace harl
