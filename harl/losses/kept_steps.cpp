#include "harl/losses/kept_steps.hpp"

#include <ATen/ops/tensor.h>

#include "harl/device/device.hpp"

namespace harl {

KeptSteps::KeptSteps(std::span<const Step> all, FunctionRef<bool(const Step&)> keeps) {
  steps.reserve(all.size());
  rows.reserve(all.size());
  for (int64_t row = 0; row < std::ssize(all); ++row) {
    if (!keeps(all[row])) continue;
    steps.push_back(all[row]);
    rows.push_back(row);
  }
}

at::Tensor KeptSteps::select(const at::Tensor& outputs) const {
  return outputs.index_select(0, ComputeDevice::of(outputs).upload(at::tensor(rows)));
}

}  // namespace harl
