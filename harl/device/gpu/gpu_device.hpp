#pragma once

#include "harl/device/device.hpp"

namespace harl::gpu {

/// The GPU of platform.hpp as a device: CUDA's, or the one that tests simulate.
const ComputeDevice& gpu_device();

/// An array's memory on the GPU. One that has none is a logic_error.
const at::Tensor& storage_of(const AnyArray& array);

}  // namespace harl::gpu
