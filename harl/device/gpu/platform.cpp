#include "harl/device/gpu/platform.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include <ATen/Context.h>
#include <ATen/core/Tensor.h>

namespace harl::gpu {
namespace {

struct Platform {
  c10::Device device;
  Queue queue;
};

std::optional<Platform>& substitution() {
  static std::optional<Platform> platform;
  return platform;
}

int local_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"}) {
    if (const char* value = std::getenv(name)) {
      return static_cast<int>(std::clamp(std::strtol(value, nullptr, 10), 0L, 1L << 20U));
    }
  }
  return 0;
}

const Platform& platform() {
  if (substitution()) return *substitution();
  static const Platform cuda = [] {
    const int index = local_rank() % std::max<int>(at::detail::getCUDAHooks().deviceCount(), 1);
    return Platform{{c10::kCUDA, static_cast<c10::DeviceIndex>(index)}, {.cuda_device = index}};
  }();
  return cuda;
}

}  // namespace

std::string obstacle() {
  if (substitution()) return "";
  if (!at::hasCUDA()) return "this LibTorch finds no GPU";
#ifdef HARL_CUDA
  return "";
#else
  return "this program was built without its CUDA kernels";
#endif
}

c10::Device device() { return platform().device; }
Queue queue() { return platform().queue; }

void substitute(c10::Device device, Queue queue) { substitution() = {device, queue}; }

Traffic& traffic() {
  static Traffic counted;
  return counted;
}

void* address(const at::Tensor& tensor) {
  if (tensor.device() != device() || !tensor.is_contiguous()) {
    throw std::logic_error("a kernel needs a contiguous tensor on the GPU");
  }
  return tensor.data_ptr();
}

}  // namespace harl::gpu
