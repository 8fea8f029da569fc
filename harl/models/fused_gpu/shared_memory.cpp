#include "harl/models/fused_gpu/shared_memory.hpp"

namespace harl::gpu {

int shared_memory_of([[maybe_unused]] const Queue& queue) {
#ifdef __CUDACC__
  if (queue.simulate == nullptr) {
    int bytes = 0;
    check_cuda(
        cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, queue.cuda_device));
    return bytes - 1024;  // A kernel may have a little of its own.
  }
#endif
  return 162 * 1024;
}

}  // namespace harl::gpu
