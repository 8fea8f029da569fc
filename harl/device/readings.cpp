#include "harl/device/readings.hpp"

#include <utility>

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>

#include "harl/device/device.hpp"
#include "harl/device/doubles.hpp"
#include "harl/device/host_transfer.hpp"

namespace harl {

std::vector<double> read_numbers(const at::Tensor& tensor) {
  const at::Tensor host = as_doubles(ComputeDevice::of(tensor).download(tensor));
  const auto* first = host.const_data_ptr<double>();
  return {first, first + host.numel()};
}

void Readings::ask(const at::Tensor& tensor, Use use) {
  const bool is_read_at_once = tensor.is_cpu();
  ask_for_final(is_read_at_once ? tensor : tensor.detach().clone(at::MemoryFormat::Contiguous),
                std::move(use));
}

void Readings::ask_for_final(const at::Tensor& tensor, Use use) {
  if (tensor.is_cpu()) return use(read_numbers(tensor));
  pending_.push_back({std::make_shared<at::Tensor>(tensor), std::move(use)});
}

void Readings::finish() {
  const std::vector<Reading> readings = std::exchange(pending_, {});
  std::vector<at::Tensor> arrived;
  arrived.reserve(readings.size());
  HostTransfer transfer;
  for (const auto& [numbers, use] : readings) {
    arrived.push_back(at::empty({numbers->numel()}, numbers->scalar_type()));
    transfer.add_bytes(arrived.back().data_ptr(), numbers->data_ptr(), numbers->nbytes());
  }
  transfer.download();
  for (size_t index = 0; index < readings.size(); ++index) {
    readings[index].use(read_numbers(arrived[index]));
  }
}

}  // namespace harl
