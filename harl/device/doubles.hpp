#pragma once

#include <ATen/EmptyTensor.h>
#include <ATen/core/Tensor.h>

namespace harl {

/// [count] doubles that are not set, on the device of `like`. On the host it passes LibTorch's
/// dispatcher by, whose code has left the cache between two steps of Adam while all threads wait.
inline at::Tensor empty_doubles(int64_t count, const at::Tensor& like) {
  if (like.is_cpu()) return at::detail::empty_cpu({count}, at::kDouble);
  return like.new_empty({count}, at::kDouble);
}

/// The tensor itself if it is contiguous doubles, and otherwise such a copy.
inline at::Tensor as_doubles(const at::Tensor& tensor) {
  const bool is_ready = tensor.scalar_type() == at::kDouble && tensor.is_contiguous();
  return is_ready ? tensor : tensor.to(at::kDouble).contiguous();
}

}  // namespace harl
