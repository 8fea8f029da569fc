// The names under which a release let users' code handle arrays on a GPU. New code uses
// `ComputeDevice`, `tensor_of`, `view_of`, `HostTransfer` and `Readings`, which work on every
// device.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "harl/device/gpu/copy_kernels.hpp"
#include "harl/device/gpu/gpu_device.hpp"
#include "harl/device/gpu/platform.hpp"
#include "harl/device/host_transfer.hpp"

namespace harl::gpu {

using harl::AnyArray;
using Transfer = HostTransfer;
template <class T>
using Twin = DeviceVector<T>;

/// Places arrays on the GPU. They own their memory there.
class Mirrors {
 public:
  void add(const AnyArray& array) { add(array, array.steps); }
  void add(const AnyArray& array, int steps);
  bool empty() const { return empty_; }

 private:
  bool empty_ = true;
};

/// While one exists, every array lives on the host for this thread.
class HostSide {
 public:
  HostSide();
  ~HostSide();
  HostSide(const HostSide&) = delete;
  HostSide& operator=(const HostSide&) = delete;
  static bool is_open();
};

inline bool has_mirror(const AnyArray& array) {
  return &ComputeDevice::of(array) != &ComputeDevice::host();
}
inline const at::Tensor& mirror(const AnyArray& array) { return storage_of(array); }
inline void reserve(const AnyArray& array, int steps) { gpu_device().place(array, steps); }
void carry_over(std::span<const AnyArray> arrays);
void copy(const AnyArray& from, const AnyArray& to);
void fill(const AnyArray& array, double value);
void multiply(const AnyArray& array, double factor);

template <class T>
StepView<T> view(const StepArray<T>& array) {
  return {array.empty() ? nullptr : pointer<T>(mirror(array)), array.envs(), array.width()};
}

at::Tensor upload(const at::Tensor& tensor);
at::Tensor upload(std::span<const std::byte> bytes);
at::Tensor download(const at::Tensor& tensor);
std::vector<double> read(const at::Tensor& tensor);

/// `read_later` reads at once, which leaves nothing to finish.
struct Readings {
  using Use = std::function<void(std::span<const double>)>;
  void finish() {}
};
inline void read_later(const at::Tensor& tensor, const Readings::Use& use) { use(read(tensor)); }

}  // namespace harl::gpu
