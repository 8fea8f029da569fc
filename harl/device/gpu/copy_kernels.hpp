// Kernels that only move memory about on the GPU.
#pragma once

#include <cstddef>
#include <span>

#include "harl/buffers/batch.hpp"
#include "harl/core/system/kernel.hpp"

namespace harl::gpu {

struct Copy {
  const std::byte* from;
  std::byte* to;
  size_t bytes;
};

void launch_copies(const Queue& queue, std::span<const Copy> copies);

/// The step of each row of a tile, as kernels see it.
struct StepList {
  HARL_PORTABLE Step operator[](int64_t row) const {
    if (listed != nullptr) return listed[row];
    return {static_cast<int>(row / envs), t, static_cast<int>(row % envs), false};
  }

  int rows = 0;
  /// In device memory. If it is null, the rows are step `t` of every environment, track by track.
  const Step* listed = nullptr;
  int t = 0;
  int envs = 0;
};

/// An array for each track, all of one shape, and a matrix with a row for each step of a list.
struct RowCopy {
  StepList steps;
  std::span<std::byte* const> arrays;
  int array_steps;
  int envs;
  size_t row_bytes;
  std::byte* matrix;
  /// It is added to each step's t.
  int delay = 0;
};

void launch_gather(const Queue& queue, const RowCopy& copy);
/// It leaves out padding, and steps beyond the arrays.
void launch_scatter(const Queue& queue, const RowCopy& copy);

}  // namespace harl::gpu
