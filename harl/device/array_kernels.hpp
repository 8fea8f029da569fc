// The small steps of an iteration that work on whole arrays of floats, on every device. They are
// kernels and not LibTorch's operators so that runs can share their launches, and threads their
// work. All pointers are to the queue's memory.
#pragma once

#include <span>

#include "harl/buffers/batch.hpp"
#include "harl/core/system/kernel.hpp"

namespace harl {

/// Sets each of the `targets` to `constant` plus all the `terms`, which have `size` elements each.
void launch_assignment(const Queue& queue, int64_t size, std::span<float* const> targets,
                       std::span<const float* const> terms, float constant = 0);

/// The count of some numbers, their sum, and the sum of their squares.
struct Totals {
  HARL_PORTABLE double mean() const { return count > 0 ? sum / count : 0; }
  /// What rounding alone could leave of it is 0.
  HARL_PORTABLE double variance() const {
    const double spread = count > 0 ? squares / count - mean() * mean() : 0;
    return spread < 1e-13 * mean() * mean() ? 0 : spread;
  }

  double count;
  double sum;
  double squares;
};

/// Numbers of [steps, environments], which are left out where `kept` is 0, unless that is null.
struct Series {
  float* values;
  const float* kept = nullptr;
};

/// Over the first `size` elements of each series, in an order that depends on the sizes alone.
void launch_totals(const Queue& queue, std::span<const Series> series, int64_t size,
                   Totals* totals);
/// Over the steps of a batch that has a series for each track.
void launch_totals(const Queue& queue, std::span<const Series> series, int envs,
                   std::span<const Sequence> sequences, Totals* totals);

/// Gives the values the totals' mean as their 0, and the deviation as their unit.
void launch_standardizing(const Queue& queue, std::span<const Series> series, int64_t size,
                          const Totals* totals);

}  // namespace harl
