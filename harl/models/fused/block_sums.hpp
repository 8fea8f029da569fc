#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "harl/kernels/scratch.hpp"

namespace harl {

/// A row of sums for each block of a batch, added up in a binary tree that depends on the number of
/// blocks alone. Who adds, and when, is therefore free to follow the number of threads.
///
/// Low in the tree, whoever finishes the second of two neighbours adds them, and the row that is
/// freed serves a later block. A thread thus holds about one row for each level, which stay in its
/// cache. The top of the tree joins different threads' rows, and is left to `total`, where all the
/// threads can each take a part.
class BlockSums {
 public:
  BlockSums(int blocks, int64_t width, int threads);
  ~BlockSums();
  BlockSums(const BlockSums&) = delete;
  BlockSums& operator=(const BlockSums&) = delete;

  bool has_begun(int block) const { return rows_[block] != nullptr; }
  /// The block's row, which is uninitialised at the first call.
  float* row(int block);
  /// Call it once for every block, from the thread that wrote its row.
  void finish(int block);

  /// A matrix within a row.
  struct Part {
    int64_t offset;
    int rows;
    int cols;
    std::ptrdiff_t stride;
  };
  /// That part's sum over the blocks, once all have finished.
  ConstMatrix total(const Part& part, Scratch& scratch) const;

 private:
  struct Row;

  ConstMatrix total_of(int first, int blocks, const Part& part, Scratch& scratch) const;

  int64_t width_;
  /// `finish` adds up this many neighbours; a power of two.
  int group_;
  /// The sum of some neighbours is kept under the first of them.
  std::vector<Row*> rows_;
  /// A block is the first of a right half at just one level of the tree.
  std::vector<std::atomic<int>> arrivals_;
};

}  // namespace harl
