#include "harl/device/readings.hpp"

#include <utility>

#include <ATen/core/Tensor.h>
#include <ATen/ops/cat.h>

#include "harl/device/device.hpp"

namespace harl {

std::vector<double> read_numbers(const at::Tensor& tensor) {
  const at::Tensor host = ComputeDevice::of(tensor).download(tensor).to(at::kDouble).contiguous();
  const auto* first = host.const_data_ptr<double>();
  return {first, first + host.numel()};
}

void Readings::ask(const at::Tensor& tensor, Use use) {
  if (tensor.is_cpu()) return use(read_numbers(tensor));
  const at::Tensor copy = tensor.detach().to(at::kDouble, /*non_blocking=*/false, /*copy=*/true);
  pending_.push_back({std::make_shared<at::Tensor>(copy.reshape({-1})), std::move(use)});
}

void Readings::finish() {
  const std::vector<Reading> readings = std::exchange(pending_, {});
  if (readings.empty()) return;
  std::vector<at::Tensor> tensors;
  tensors.reserve(readings.size());
  for (const Reading& reading : readings) tensors.push_back(*reading.numbers);
  const std::vector<double> all = read_numbers(at::cat(tensors));
  std::span<const double> rest = all;
  for (const auto& [numbers, use] : readings) {
    use(rest.first(numbers->numel()));
    rest = rest.subspan(numbers->numel());
  }
}

}  // namespace harl
