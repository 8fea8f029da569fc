#include "harl/released/gpu.hpp"

#include <ATen/core/Tensor.h>

#include "harl/agents/roster.hpp"

namespace harl {
namespace gpu {
namespace {

thread_local int open_host_sides = 0;

}  // namespace

void Mirrors::add(const AnyArray& array, int steps) {
  gpu_device().place(array, steps);
  empty_ = false;
}

HostSide::HostSide() { ++open_host_sides; }
HostSide::~HostSide() { --open_host_sides; }
bool HostSide::is_open() { return open_host_sides > 0; }

void carry_over(std::span<const AnyArray> arrays) {
  gpu_device().carry_over([&] { return AnyArrays(arrays.begin(), arrays.end()); });
}
void copy(const AnyArray& from, const AnyArray& to) { mirror(to).copy_(mirror(from)); }
void fill(const AnyArray& array, double value) { mirror(array).fill_(value); }
void multiply(const AnyArray& array, double factor) { mirror(array).mul_(factor); }

at::Tensor upload(const at::Tensor& tensor) { return gpu_device().upload(tensor); }
at::Tensor upload(std::span<const std::byte> bytes) { return gpu_device().upload_bytes(bytes); }
at::Tensor download(const at::Tensor& tensor) { return ComputeDevice::of(tensor).download(tensor); }
std::vector<double> read(const at::Tensor& tensor) { return read_numbers(tensor); }

}  // namespace gpu

bool Rollout::on_gpu() const { return agents[0].masks.device_storage().device != nullptr; }
bool Roster::on_gpu() const { return compute_->on_gpu(); }

bool Network::reads_mirrors(std::span<const Track> tracks) const {
  return compute_.on_gpu() && gpu::has_mirror(tracks[0].obs->values);
}

at::Tensor Network::backward_unseen(const Batch& batch, const Loss& loss) {
  return differentiate(batch, loss);
}

void Optimizer::step_unseen(const at::Tensor& metrics, std::string owner, Review review) {
  Readings readings;
  const at::Tensor norm = review_gradient(network_, inspect_gradient(network_, metrics),
                                          std::move(owner), readings, std::move(review));
  readings.finish();
  step(norm);
}

}  // namespace harl
