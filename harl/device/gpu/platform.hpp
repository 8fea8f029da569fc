// The one GPU that a process uses. All its work is queued on the default stream.
#pragma once

#include <cstdint>
#include <string>

#include "harl/core/system/kernel.hpp"

namespace at {
class Tensor;
}  // namespace at
namespace c10 {
struct Device;
}  // namespace c10

namespace harl::gpu {

/// Why there is no GPU to use; empty if there is one.
std::string obstacle();

/// Where tensors are kept. The processes that MPI or Slurm start on a machine take its GPUs in
/// turn.
c10::Device device();
/// Where kernels run.
Queue queue();

/// Puts another LibTorch device in the GPU's place. Tests simulate one this way.
void substitute(c10::Device device, Queue queue);

/// The copies so far between the host and the GPU, but for launches' arguments. A download makes
/// the host wait; an upload does not.
struct Traffic {
  int64_t uploads = 0;
  int64_t downloads = 0;

  bool operator==(const Traffic&) const = default;
  Traffic operator-(const Traffic& earlier) const {
    return {uploads - earlier.uploads, downloads - earlier.downloads};
  }
};
Traffic& traffic();

/// The address of a contiguous tensor on the GPU, for a kernel. Any other is a logic_error.
void* address(const at::Tensor& tensor);
template <class T>
T* pointer(const at::Tensor& tensor) {
  return static_cast<T*>(address(tensor));
}

}  // namespace harl::gpu
