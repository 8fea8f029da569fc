#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

namespace harl::gpu {

/// Memory on the GPU, which starts at zero.
std::shared_ptr<void> allocate(size_t bytes);

/// Plain values on the host, and room for them on the GPU. A `HostTransfer` copies them.
template <class T>
class DeviceVector {
 public:
  static_assert(std::is_trivially_copyable_v<T>);

  explicit DeviceVector(std::vector<T> values)
      : host_(std::move(values)), device_(allocate(host_.size() * sizeof(T))) {}
  explicit DeviceVector(size_t count) : DeviceVector(std::vector<T>(count)) {}

  std::span<T> host() { return host_; }
  T* device() const { return static_cast<T*>(device_.get()); }
  std::span<T> on_device() const { return {device(), host_.size()}; }

 private:
  std::vector<T> host_;
  std::shared_ptr<void> device_;
};

}  // namespace harl::gpu
