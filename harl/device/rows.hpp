#pragma once

#include <span>
#include <vector>

#include <ATen/core/Tensor.h>

#include "harl/core/util/function_ref.hpp"
#include "harl/device/gpu/copy_kernels.hpp"
#include "harl/device/mirror.hpp"

namespace harl::gpu {

/// The steps of a tile, known to the GPU: it moves their rows between mirrors and matrices.
class Rows {
 public:
  using ArrayOf = FunctionRef<AnyArray(int track)>;

  /// One upload.
  explicit Rows(std::span<const Step> steps);
  /// Step t of every environment, track by track. It needs no upload.
  Rows(int tracks, int t, int envs);

  class InUse;
  /// Without an upload, if these steps are `InUse`.
  static Rows of(std::span<const Step> steps);

  const StepList& list() const { return list_; }
  Rows first(int count) const;

  /// [rows, width]
  at::Tensor gather(ArrayOf array_of) const;
  /// Writes the rows of a matrix at their steps plus `delay`, but for padding and what is beyond.
  void scatter(const at::Tensor& matrix, ArrayOf array_of, int delay = 0) const;
  /// [rows]: 0 for padding and 1 for the rest.
  at::Tensor real() const;

 private:
  std::vector<std::byte*> addresses(ArrayOf array_of) const;

  const Step* host_steps_ = nullptr;
  at::Tensor steps_;
  StepList list_;
  /// One more than the largest.
  int tracks_ = 0;
};

/// Rows that `Rows::of` finds on this thread for as long as they exist.
class Rows::InUse {
 public:
  explicit InUse(std::span<const Step> steps);
  ~InUse();
  InUse(const InUse&) = delete;
  InUse& operator=(const InUse&) = delete;

  const Rows& operator*() const { return rows_; }
  const Rows* operator->() const { return &rows_; }

 private:
  Rows rows_;
  const Rows* outer_;
};

}  // namespace harl::gpu
