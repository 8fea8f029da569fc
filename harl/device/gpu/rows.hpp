#pragma once

#include <span>
#include <vector>

#include <ATen/core/Tensor.h>

#include "harl/device/gpu/copy_kernels.hpp"
#include "harl/device/gpu/gpu_device.hpp"
#include "harl/device/gpu/platform.hpp"

namespace harl::gpu {

/// The steps of a tile, known to the GPU: it moves their rows between arrays and matrices.
class Rows {
 public:
  /// One upload, or none if they are the steps that this thread last asked for.
  static Rows of(std::span<const Step> steps);
  /// Step t of every environment, track by track. It needs no upload.
  Rows(int tracks, int t, int envs);

  const StepList& list() const { return list_; }
  Rows first(int count) const;

  /// [rows, width]
  at::Tensor gather(ArrayOfTrack array_of) const;
  /// Writes the rows of a matrix at their steps plus `delay`, but for padding and what is beyond.
  void scatter(const at::Tensor& matrix, ArrayOfTrack array_of, int delay = 0) const;
  /// [rows]: 0 for padding and 1 for the rest.
  at::Tensor real() const;

 private:
  explicit Rows(std::span<const Step> steps);
  std::vector<std::byte*> addresses(ArrayOfTrack array_of) const;

  at::Tensor steps_;
  StepList list_;
  /// One more than the largest.
  int tracks_ = 0;
};

}  // namespace harl::gpu
