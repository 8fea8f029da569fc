#include "tools/simulated_gpu/memory.hpp"

#include <bit>
#include <cstring>
#include <map>
#include <mutex>
#include <unordered_map>
#include <vector>

#include <sys/mman.h>

namespace harl::simulation {
namespace {

constexpr size_t kCapacity = size_t{1} << 32U;

/// Blocks whose sizes are powers of two. Its pages are mapped twice, and are never given back.
class Arena {
 public:
  Arena()
      : open_(static_cast<std::byte*>(mmap(nullptr, kCapacity, PROT_READ | PROT_WRITE,
                                           MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))),
        front_(static_cast<std::byte*>(mremap(open_, 0, kCapacity, MREMAP_MAYMOVE))) {
    TORCH_CHECK(open_ != MAP_FAILED && front_ != MAP_FAILED, "cannot map the simulated memory");
  }

  void* allocate(size_t bytes) {
    const std::scoped_lock lock(mutex_);
    const size_t size = std::bit_ceil(std::max<size_t>(bytes, 512));
    std::vector<void*>& spare = spare_[size];
    if (spare.empty()) {
      TORCH_CHECK_WITH(OutOfMemoryError, size <= kCapacity - used_, "the simulated GPU is full");
      spare.push_back(front_ + std::exchange(used_, used_ + size));
    }
    void* block = spare.back();
    spare.pop_back();
    sizes_[block] = size;
    std::memset(opened(block), 0xff, size);
    return block;
  }

  void release(void* block) {
    const std::scoped_lock lock(mutex_);
    spare_[sizes_.at(block)].push_back(block);
  }

  bool holds(const void* address) const {
    return address >= front_ && address < front_ + kCapacity;
  }
  void* opened(const void* address) const {
    return open_ + (static_cast<const std::byte*>(address) - front_);
  }
  void protect(int access) const { mprotect(front_, kCapacity, access); }

 private:
  std::byte* open_;
  std::byte* front_;
  size_t used_ = 0;
  std::map<size_t, std::vector<void*>> spare_;
  std::unordered_map<void*, size_t> sizes_;
  std::mutex mutex_;
};

/// It is never destroyed, since tensors may outlive any static object.
template <c10::DeviceType kDevice>
Arena& arena() {
  static Arena& one = []() -> Arena& {
    auto* made = new Arena;
    if (kDevice != c10::kCPU) made->protect(PROT_NONE);
    return *made;
  }();
  return one;
}

template <c10::DeviceType kDevice>
struct ArenaAllocator : c10::Allocator {
  c10::DataPtr allocate(size_t bytes) override {
    void* block = arena<kDevice>().allocate(bytes);
    return {block, block, [](void* freed) { arena<kDevice>().release(freed); },
            c10::Device(kDevice, kDevice == c10::kCPU ? -1 : 0)};
  }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    std::memcpy(arena<kDevice>().opened(to), arena<kDevice>().opened(from), bytes);
  }
};

}  // namespace

c10::Allocator& device_allocator() {
  static ArenaAllocator<c10::kPrivateUse1> allocator;
  return allocator;
}

void* back_door(const void* address) { return arena<c10::kPrivateUse1>().opened(address); }

void run_kernel(int64_t count, FunctionRef<void(int64_t)> kernel) {
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  arena<c10::kPrivateUse1>().protect(PROT_READ | PROT_WRITE);
  for (int64_t index = 0; index < count; ++index) kernel(index);
  arena<c10::kPrivateUse1>().protect(PROT_NONE);
}

c10::Allocator& pinned_allocator() {
  static ArenaAllocator<c10::kCPU> allocator;
  return allocator;
}

bool is_pinned(const void* address) { return arena<c10::kCPU>().holds(address); }

}  // namespace harl::simulation
