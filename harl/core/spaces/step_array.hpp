#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <new>
#include <span>

#include "harl/core/util/range.hpp"

namespace harl {

class ComputeDevice;

/// An array's memory. Tensors share in it, and so never point at memory that has been freed.
struct DeviceStorage {
  std::shared_ptr<void> host_memory;
  /// Null for an array that lives on the host.
  const ComputeDevice* device = nullptr;
  /// On a device that cannot use the host's. Only that device looks inside.
  std::shared_ptr<void> memory;
  /// Whether a `HostLoan` has made the host's memory the one that counts.
  bool is_lent = false;
};

/// A zero-filled [step][environment][width] array. Its memory comes from calloc, so the pages of a
/// large array cost nothing until they are written.
///
/// These members read and write the host's memory. Code for any device uses `tensor_of` and
/// `view_of` (harl/device/device.hpp).
template <class T>
class StepArray {
 public:
  StepArray() = default;
  StepArray(int steps, int envs, int width) : steps_(steps), envs_(envs), width_(width) {
    void* memory = std::calloc(std::max<size_t>(size(), 1), sizeof(T));
    if (memory == nullptr) throw std::bad_alloc();
    device_storage_.host_memory.reset(memory, std::free);
  }
  StepArray(StepArray&&) noexcept = default;
  StepArray& operator=(StepArray&&) noexcept = default;

  int steps() const { return steps_; }
  int envs() const { return envs_; }
  int width() const { return width_; }
  size_t size() const { return offset(steps_, 0); }
  bool empty() const { return size() == 0; }

  std::span<T> row(int t, int env) { return {data() + offset(t, env), row_size()}; }
  std::span<const T> row(int t, int env) const {  // The `width` elements of one step.
    return {data() + offset(t, env), row_size()};
  }

  /// The element of an array of width 1.
  T& operator()(int t, int env) { return data()[offset(t, env)]; }
  const T& operator()(int t, int env) const { return data()[offset(t, env)]; }

  /// Step t of every environment.
  std::span<T> step(int t) { return {data() + offset(t, 0), offset(1, 0)}; }
  std::span<T> all() { return {data(), size()}; }
  std::span<const T> all() const { return {data(), size()}; }

  void fill(T value) { std::ranges::fill(all(), value); }

  /// Sets one row to one of an array of the same width, which must be another row.
  void copy_row(int t, int env, const StepArray& from, int from_t, int from_env) {
    std::ranges::copy(from.row(from_t, from_env), row(t, env).begin());
  }

  /// Copies the last step to the first, where the next rollout starts.
  void carry_over(Range envs) {
    if (empty()) return;
    std::copy_n(data() + offset(steps_ - 1, envs.begin), offset(0, envs.size()),
                data() + offset(0, envs.begin));
  }

  DeviceStorage& device_storage() const { return device_storage_; }

 private:
  T* data() const { return static_cast<T*>(device_storage_.host_memory.get()); }
  size_t row_size() const { return static_cast<size_t>(width_); }
  size_t offset(int t, int env) const { return (static_cast<size_t>(t) * envs_ + env) * width_; }

  int steps_ = 0;
  int envs_ = 0;
  int width_ = 0;
  mutable DeviceStorage device_storage_;
};

}  // namespace harl
