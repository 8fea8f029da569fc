#pragma once

#include <algorithm>
#include <atomic>
#include <vector>

#include "harl/kernels/elementwise.hpp"
#include "harl/kernels/scratch.hpp"

namespace harl {

/// A row of sums for each block of a batch, added up in a fixed binary tree. Whoever finishes the
/// second of two neighbours adds them, so most additions find both in their own thread's cache.
class BlockSums {
 public:
  BlockSums(int blocks, int width, Scratch& scratch)
      : rows_(scratch.matrix(blocks, width)), arrivals_(blocks) {}

  void clear(int block) { std::ranges::fill(rows_.row(block), 0); }
  float* operator[](int block) { return rows_[block]; }

  /// Call it once for every block, from any thread.
  void finish(int block) {
    for (int span = 1; span < rows_.rows; span *= 2) {
      const int left = block / (2 * span) * (2 * span);
      const int right = left + span;
      if (right >= rows_.rows) continue;
      if (arrivals_[right]++ == 0) return;
      add_rows(rows_.row_block(right, 1), rows_[left]);
    }
  }

  /// Once all have finished.
  const float* total() const { return rows_[0]; }

 private:
  Matrix rows_;
  /// A block is the first of a right half at just one level of the tree.
  std::vector<std::atomic<int>> arrivals_;
};

}  // namespace harl
