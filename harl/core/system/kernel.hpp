// A kernel is a struct of numbers and pointers with a portable `operator()`. That takes an index,
// for `launch`, or a `Block`, for `launch_blocks`; its calls may run in any order or all at once. A
// file that launches one on a GPU is named in `harl_kernel_sources`, so that nvcc compiles it;
// elsewhere a launch is a loop.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "harl/core/system/block.hpp"
#include "harl/core/system/portable.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/function_ref.hpp"

namespace harl {

class ThreadPool;

/// Where kernels run. By default it is the calling thread.
struct Queue {
  bool is_host() const { return cuda_device < 0 && simulate == nullptr; }

  /// The index of a CUDA device. Kernels join its default stream, in order with LibTorch's work.
  int cuda_device = -1;
  /// For a simulated device: calls the kernel with each index.
  void (*simulate)(int64_t count, FunctionRef<void(int64_t)> kernel) = nullptr;
  /// On the host, the threads that share a launch's blocks. None of them may launch.
  ThreadPool* pool = nullptr;
};

struct Grid {
  int blocks = 1;
  int shared_bytes = 0;
};

/// Lists of any length, which go to the device in one copy with the kernel that reads them. The
/// kernel may also use them as working memory.
class Attachments {
 public:
  static constexpr size_t kAlignment = 16;

  /// Its bytes are zeros.
  template <class T>
  Attached<T> add_room(size_t count) {
    static_assert(std::is_trivially_copyable_v<T>);
    const size_t offset = bytes_.size();
    bytes_.resize(offset + (count * sizeof(T) + kAlignment - 1) / kAlignment * kAlignment);
    return {static_cast<int>(offset), static_cast<int>(count)};
  }

  template <class List>
  auto add(const List& list) {
    const std::span items(list);
    const auto place = add_room<typename decltype(items)::value_type>(items.size());
    std::ranges::copy(std::as_bytes(items), bytes_.begin() + place.offset);
    return place;
  }

  std::span<std::byte> bytes() { return bytes_; }

 private:
  std::vector<std::byte> bytes_;
};

/// One run's share of a launch on a GPU. A packet has one for each run, and then what they point
/// to.
struct PacketPart {
  /// Both are offsets in the packet.
  int64_t kernel;
  int64_t attachments;
  int blocks;
  int finished;
};

/// A launch without its kernel's type.
struct Launch {
  /// One block, on the host.
  void (*run)(const void* kernel, const Block& block);
  /// The blocks of `runs` parts of a packet in CUDA's memory. It is null unless nvcc compiled it.
  void (*start)(int cuda_device, Grid grid, int runs, std::byte* packet);
  Grid grid;
  std::span<const std::byte> kernel;
  std::span<std::byte> attachments;
};

void submit(const Queue& queue, const Launch& launch);

#ifdef __CUDACC__
inline void check_cuda(cudaError_t status) {
  if (status != cudaSuccess) throw RunError(std::string("CUDA: ") + cudaGetErrorString(status));
}

/// The grid's second dimension is the run. Asking for one block at a time leaves the compiler free
/// to take the registers that it needs.
template <class Kernel>
__global__ void __launch_bounds__(Kernel::kThreads, 1) run_blocks(std::byte* packet) {
  extern __shared__ float4 shared_memory[];
  PacketPart& part = reinterpret_cast<PacketPart*>(packet)[blockIdx.y];
  const int index = static_cast<int>(blockIdx.x);
  if (index >= part.blocks) return;
  const Kernel& kernel = *reinterpret_cast<const Kernel*>(packet + part.kernel);
  kernel(Block{index, part.blocks, reinterpret_cast<float*>(shared_memory),
               packet + part.attachments, &part.finished, false});
}

template <class Kernel>
void start_blocks(int cuda_device, Grid grid, int runs, std::byte* packet) {
  check_cuda(cudaSetDevice(cuda_device));
  if (grid.shared_bytes > 48 * 1024) {  // Beyond that, a kernel must ask for its shared memory.
    check_cuda(cudaFuncSetAttribute(run_blocks<Kernel>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    grid.shared_bytes));
  }
  run_blocks<Kernel><<<dim3(grid.blocks, runs), Kernel::kThreads, grid.shared_bytes>>>(packet);
  check_cuda(cudaGetLastError());
}
#endif

/// Runs `kernel(block)` for each block, which has `Kernel::kThreads` threads on a GPU. There it
/// returns without waiting.
template <class Kernel>
void launch_blocks(const Queue& queue, Grid grid, const Kernel& kernel,
                   Attachments attachments = {}) {
  static_assert(std::is_trivially_copyable_v<Kernel> && alignof(Kernel) <= Attachments::kAlignment,
                "a kernel is passed to the GPU as plain bytes");
  if constexpr (requires { Kernel::kThreads; }) static_assert(Kernel::kThreads > 0);
  Launch erased{
      [](const void* own, const Block& block) { (*static_cast<const Kernel*>(own))(block); },
      nullptr, grid, std::as_bytes(std::span(&kernel, 1)), attachments.bytes()};
#ifdef __CUDACC__
  erased.start = start_blocks<Kernel>;
#endif
  submit(queue, erased);
}

/// Small blocks spread a few long threads, such as one for each environment, over the whole GPU.
inline constexpr int kThreadsPerBlock = 64;

template <class Kernel>
struct EachIndex {
  static constexpr int kThreads = kThreadsPerBlock;

  HARL_PORTABLE void operator()(const Block& block) const {
    const int64_t first = block.index * per_block;
    const int64_t left = count - first;
    block.each(static_cast<int>(left < per_block ? left : per_block),
               [&](int index) { kernel(first + index); });
  }

  Kernel kernel;
  int64_t count;
  int64_t per_block;
};

/// Runs `kernel(index)` for each index below `count`. On a GPU it returns without waiting.
template <class Kernel>
void launch(const Queue& queue, int64_t count, const Kernel& kernel) {
  // Threads of the host take a cache line of floats or more, so that they seldom write to one.
  const int64_t per_block = queue.is_host() ? (count / 1024 + 1) * 16 : kThreadsPerBlock;
  launch_blocks(queue, {.blocks = static_cast<int>((count + per_block - 1) / per_block)},
                EachIndex<Kernel>{kernel, count, per_block});
}

}  // namespace harl
