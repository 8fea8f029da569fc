#pragma once

#include <cstddef>
#include <new>
#include <span>
#include <type_traits>
#include <vector>

#include "harl/kernels/matrix.hpp"

namespace harl {

template <class T>
struct CacheLineAllocator {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{64};

  CacheLineAllocator() = default;
  template <class Other>
  explicit CacheLineAllocator(const CacheLineAllocator<Other>& /*other*/) {}

  T* allocate(size_t count) { return static_cast<T*>(operator new(count * sizeof(T), kAlignment)); }
  void deallocate(T* memory, size_t /*count*/) { operator delete(memory, kAlignment); }
  bool operator==(const CacheLineAllocator&) const = default;
};

using AlignedFloats = std::vector<float, CacheLineAllocator<float>>;

/// Uninitialised memory that lasts as long as this object, from a stack of buffers that its thread
/// keeps. A loop that asks for the same sizes each time allocates once and finds them in the cache,
/// whichever network it serves. Only a thread's newest Scratch may be asked for memory.
class Scratch {
 public:
  struct Stack {
    std::vector<std::vector<std::byte, CacheLineAllocator<std::byte>>> buffers;
    size_t in_use = 0;
  };

  Scratch() : Scratch(thread_stack()) {}
  /// On a stack of the caller's, for memory that outlasts a task or goes to another thread.
  explicit Scratch(Stack& stack) : stack_(stack), first_(stack.in_use) {}
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  template <class T>
    requires std::is_trivially_copyable_v<T>
  std::span<T> array(size_t count) {
    return {static_cast<T*>(take(count * sizeof(T))), count};
  }

  Matrix matrix(int rows, int cols) {
    const int stride = stride_for(cols);
    return {array<float>(static_cast<size_t>(rows) * stride).data(), rows, cols, stride};
  }

  Matrix zeros(int rows, int cols);

 private:
  static Stack& thread_stack();
  void* take(size_t bytes);

  Stack& stack_;
  size_t first_;
};

}  // namespace harl
