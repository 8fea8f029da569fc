#include "harl/device/device.hpp"

#include <algorithm>

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>

#include "harl/device/compute.hpp"
#include "harl/device/gpu/gpu_device.hpp"
#include "harl/released/gpu.hpp"

namespace harl {

const ComputeDevice& ComputeDevice::of(const AnyArray& array) {
  const DeviceStorage& storage = *array.storage;
  const bool is_here = storage.device == nullptr || storage.is_lent || gpu::HostSide::is_open();
  return is_here ? host() : *storage.device;
}

const ComputeDevice& ComputeDevice::of(const at::Tensor& tensor) {
  return tensor.is_cpu() ? host() : gpu::gpu_device();
}

const ComputeDevice& ComputeDevice::of(const Compute& compute) {
  return compute.device == "cpu" ? host() : gpu::gpu_device();
}

at::Tensor ComputeDevice::upload_bytes(std::span<const std::byte> bytes) const {
  const at::Tensor copy = at::empty({std::ssize(bytes)}, at::kByte);
  std::ranges::copy(bytes, static_cast<std::byte*>(copy.data_ptr()));
  return upload(copy);
}

at::Tensor tensor_of(const AnyArray& array) { return ComputeDevice::of(array).tensor(array); }

Queue queue_of(const AnyArray& array, ThreadPool* pool) {
  Queue queue = ComputeDevice::of(array).queue();
  queue.pool = pool;
  return queue;
}

at::Tensor gather_rows(std::span<const Step> steps, const at::Tensor& like, ArrayOfTrack array_of) {
  return ComputeDevice::of(like).upload(ComputeDevice::of(array_of(0)).gather(steps, array_of));
}

}  // namespace harl
