// A kernel is a struct of numbers and pointers with a portable `operator()(int64_t index)`, whose
// calls may run in any order or all at once. A file that launches one on a GPU is named in
// `harl_kernel_sources`, so that nvcc compiles it; elsewhere a launch is a loop.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "harl/core/system/portable.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/function_ref.hpp"

namespace harl {

/// Where kernels run. By default it is the calling thread.
struct Queue {
  /// The index of a CUDA device. Kernels join its default stream, in order with LibTorch's work.
  int cuda_device = -1;
  /// For a device that tests simulate: calls the kernel with each index.
  void (*simulate)(int64_t count, FunctionRef<void(int64_t)> kernel) = nullptr;
};

#ifdef __CUDACC__
inline void check_cuda(cudaError_t status) {
  if (status != cudaSuccess) throw RunError(std::string("CUDA: ") + cudaGetErrorString(status));
}

/// Small blocks spread a few long threads, such as one for each environment, over the whole GPU.
inline constexpr int kThreadsPerBlock = 64;

template <class Kernel>
__global__ void __launch_bounds__(kThreadsPerBlock)
    run_kernel(int64_t count,
#if __CUDA_ARCH__ >= 700
               __grid_constant__  // Threads then index the kernel's tables without copying them.
#endif
               const Kernel kernel) {
  const int64_t index = int64_t{blockIdx.x} * kThreadsPerBlock + threadIdx.x;
  if (index < count) kernel(index);
}
#endif

/// Runs `kernel(index)` for each index below `count`. On a GPU it returns without waiting.
template <class Kernel>
void launch(const Queue& queue, int64_t count, const Kernel& kernel) {
  static_assert(std::is_trivially_copyable_v<Kernel> && sizeof(Kernel) <= 4000,
                "a kernel is passed to the GPU as at most 4 KB of plain bytes");
  if (count == 0) return;
  if (queue.simulate != nullptr) return queue.simulate(count, [&](int64_t i) { kernel(i); });
  if (queue.cuda_device < 0) {
    for (int64_t index = 0; index < count; ++index) kernel(index);
    return;
  }
#ifdef __CUDACC__
  check_cuda(cudaSetDevice(queue.cuda_device));
  const auto blocks = static_cast<unsigned>((count - 1) / kThreadsPerBlock + 1);
  run_kernel<<<blocks, kThreadsPerBlock>>>(count, kernel);
  check_cuda(cudaGetLastError());
#else
  throw std::logic_error("a kernel that nvcc did not compile was launched on a GPU");
#endif
}

}  // namespace harl
