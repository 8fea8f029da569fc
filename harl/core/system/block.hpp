// What a block of GPU threads does together. Code that is written with this alone is also plain
// C++: on the host each call is a loop, so tests cover its arithmetic and its indexing.
//
// `each` and `each_row` end with a barrier. Within one, no call may read what another writes. Code
// between them may not write memory, nor read what the next one writes. A simulated GPU makes the
// calls in either order, which changes the result if a barrier is missing.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <span>

#include "harl/core/system/portable.hpp"

namespace harl {

inline constexpr int kWarpSize = 32;

/// A list that travels with a launch, in its `Attachments`.
template <class T>
struct Attached {
  int offset = 0;
  int count = 0;
};

/// The warp of threads that share a row.
struct Lanes {
  template <class Visit>
  HARL_PORTABLE void each(int count, const Visit& visit) const {
#ifdef __CUDA_ARCH__
    __syncwarp();
#pragma unroll 1
    for (int i = threadIdx.x % kWarpSize; i < count; i += kWarpSize) visit(i);
    __syncwarp();
#else
    for (int i = 0; i < count; ++i) visit(backwards ? count - 1 - i : i);
#endif
  }

  /// Every lane gets the sum, whose order depends on `count` alone.
  template <class Term>
  HARL_PORTABLE auto sum(int count, const Term& term) const {
    decltype(term(0)) total = 0;
#ifdef __CUDA_ARCH__
    each(count, [&](int i) { total += term(i); });
    for (int gap = kWarpSize / 2; gap > 0; gap /= 2) total += __shfl_xor_sync(~0U, total, gap);
#else
    std::array<decltype(total), 4> parts{};
    int i = 0;
    for (; i + 4 <= count; i += 4) {
      for (int part = 0; part < 4; ++part) parts[part] += term(i + part);
    }
    for (; i < count; ++i) total += term(i);
    for (const auto part : parts) total += part;
#endif
    return total;
  }

  bool backwards;
};

struct Block {
  template <class Visit>
  HARL_PORTABLE void each(int calls, const Visit& visit) const {
#ifdef __CUDA_ARCH__
#pragma unroll 1
    for (int i = threadIdx.x; i < calls; i += blockDim.x) visit(i);
    __syncthreads();
#else
    Lanes{backwards}.each(calls, visit);
#endif
  }

  /// Calls `visit(row, lanes)`.
  template <class Visit>
  HARL_PORTABLE void each_row(int rows, const Visit& visit) const {
#ifdef __CUDA_ARCH__
#pragma unroll 1
    for (int row = threadIdx.x / kWarpSize; row < rows; row += blockDim.x / kWarpSize) {
      visit(row, Lanes{});
    }
    __syncthreads();
#else
    each(rows, [&](int row) { visit(row, Lanes{backwards}); });
#endif
  }

  /// True in one block of the launch, which then sees all that the others wrote before they asked.
  HARL_PORTABLE bool finishes_last() const {
#ifdef __CUDA_ARCH__
    __threadfence();
    __syncthreads();
    const bool is_last = threadIdx.x == 0 && atomicAdd(finished, 1) == count - 1;
    __threadfence();
    return __syncthreads_or(is_last) != 0;
#else
    return std::atomic_ref(*finished)++ == count - 1;
#endif
  }

  template <class T>
  HARL_PORTABLE std::span<T> operator[](Attached<T> list) const {
    return {reinterpret_cast<T*>(attachments + list.offset), static_cast<size_t>(list.count)};
  }

  /// Among the blocks of one run's launch.
  int index;
  int count;
  /// This block's own memory, which starts as rubbish. It is aligned for any type.
  float* shared;
  std::byte* attachments;
  int* finished;
  bool backwards;
};

}  // namespace harl
