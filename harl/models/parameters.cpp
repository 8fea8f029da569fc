#include "harl/models/parameters.hpp"

#include <ATen/core/Tensor.h>
#include <ATen/ops/zeros.h>

#include "harl/device/device.hpp"

namespace harl {
namespace {

template <class Stored>
void serialize_as(const Archive& archive, std::string_view name, const at::Tensor& tensor) {
  const at::Tensor host = ComputeDevice::of(tensor)
                              .download(tensor)
                              .to(c10::CppTypeToScalarType<Stored>::value)
                              .contiguous();
  archive.shaped_field(name, std::span(host.data_ptr<Stored>(), host.numel()), host.sizes().vec());
  if (archive.restoring()) tensor.copy_(host);
}

}  // namespace

ParameterSlot& add_slot(std::vector<ParameterSlot>& slots, std::string name,
                        std::vector<int64_t> shape) {
  int64_t size = 1;
  for (const int64_t extent : shape) size *= extent;
  const int64_t offset = slots.empty() ? 0 : slots.back().offset + slots.back().size;
  return slots.emplace_back(std::move(name), std::move(shape), offset, size);
}

int add_slot(std::vector<ParameterSlot>& slots, std::string name, std::vector<int64_t> shape,
             std::optional<double> gain, double initial_value) {
  ParameterSlot& slot = add_slot(slots, std::move(name), std::move(shape));
  slot.gain = gain;
  slot.initial_value = initial_value;
  return static_cast<int>(slots.size()) - 1;
}

struct Parameters::Tensors {
  at::Tensor weights;
  at::Tensor gradient;
};

Parameters::Parameters(std::vector<ParameterSlot> slots, const std::string& device)
    : slots_(std::move(slots)) {
  const at::Tensor zeros =
      at::zeros({slots_.back().offset + slots_.back().size}, at::Device(device));
  tensors_ = std::make_unique<Tensors>(zeros, zeros.clone());
}

Parameters::~Parameters() = default;

const at::Tensor& Parameters::weights() const { return tensors_->weights; }
const at::Tensor& Parameters::gradient() const { return tensors_->gradient; }

Queue Parameters::queue() const { return ComputeDevice::of(weights()).queue(); }

at::Tensor Parameters::view(const at::Tensor& flat, const ParameterSlot& slot) {
  return flat.narrow(0, slot.offset, slot.size).view(slot.shape);
}

void serialize_tensor(const Archive& archive, std::string_view name, const at::Tensor& tensor) {
  if (tensor.scalar_type() == at::kDouble)
    return serialize_as<double>(archive, name, tensor.detach());
  if (tensor.is_floating_point()) return serialize_as<float>(archive, name, tensor.detach());
  serialize_as<int64_t>(archive, name, tensor);
}

void sum_over_ranks(const at::Tensor& tensor, const Ranks& ranks) {
  if (ranks.size() == 1) return;
  const at::Tensor host = ComputeDevice::of(tensor).download(tensor);
  if (host.scalar_type() == at::kDouble) {
    ranks.sum_in_place(std::span(host.data_ptr<double>(), host.numel()));
  } else {
    ranks.sum_in_place(std::span(host.data_ptr<float>(), host.numel()));
  }
  tensor.copy_(ComputeDevice::of(tensor).upload(host));
}

}  // namespace harl
