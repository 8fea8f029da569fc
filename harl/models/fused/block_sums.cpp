#include "harl/models/fused/block_sums.hpp"

#include <algorithm>
#include <bit>
#include <deque>

#include "harl/kernels/elementwise.hpp"

namespace harl {
namespace {

/// Every task of `total` reads from each group, so more groups would make those tasks long.
constexpr int kMostSharers = 16;

}  // namespace

/// It belongs to one thread, for all the networks that it works on. Any thread may free it.
struct BlockSums::Row {
  AlignedFloats values;
  std::atomic<bool> is_free{true};
};

BlockSums::BlockSums(int blocks, int64_t width, int threads)
    : width_(width),
      group_(static_cast<int>(
          std::bit_floor<unsigned>(std::max(blocks / std::min(threads, kMostSharers), 1)))),
      rows_(blocks),
      arrivals_(blocks) {}

BlockSums::~BlockSums() {
  for (Row* held : rows_) {
    if (held != nullptr) held->is_free = true;
  }
}

float* BlockSums::row(int block) {
  if (!has_begun(block)) {
    thread_local std::deque<Row> own;
    const auto found = std::ranges::find_if(own, [](const Row& row) { return row.is_free.load(); });
    Row& taken = found == own.end() ? own.emplace_back() : *found;
    if (std::ssize(taken.values) < width_) taken.values.assign(width_, 0);
    taken.is_free = false;
    rows_[block] = &taken;
  }
  return rows_[block]->values.data();
}

void BlockSums::finish(int block) {
  Row* const own = rows_[block];
  const Matrix sums{own->values.data(), 1, static_cast<int>(width_), 0};
  for (int span = 1; span < group_; span *= 2) {
    const int left = block / (2 * span) * (2 * span);
    const int right = left + span;
    if (right >= std::ssize(rows_)) continue;
    if (arrivals_[right]++ == 0) return;
    // Addition commutes, so the sum can go to the row that is in this thread's cache.
    Row* const other = rows_[left] == own ? rows_[right] : rows_[left];
    add_matrices(sums, {other->values.data(), 1, sums.cols, 0}, sums);
    rows_[left] = own;
    rows_[right] = nullptr;
    other->is_free = true;
  }
}

ConstMatrix BlockSums::total(const Part& part, Scratch& scratch) const {
  return total_of(0, static_cast<int>(rows_.size()), part, scratch);
}

ConstMatrix BlockSums::total_of(int first, int blocks, const Part& part, Scratch& scratch) const {
  if (blocks <= group_) {
    return {rows_[first]->values.data() + part.offset, part.rows, part.cols, part.stride};
  }
  const int half = static_cast<int>(std::bit_floor<unsigned>(blocks - 1));
  const Matrix sum = scratch.matrix(part.rows, part.cols);
  Scratch halves;
  const ConstMatrix left = total_of(first, half, part, halves);
  add_matrices(left, total_of(first + half, blocks - half, part, halves), sum);
  return sum;
}

}  // namespace harl
