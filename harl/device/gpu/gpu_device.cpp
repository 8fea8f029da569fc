#include "harl/device/gpu/gpu_device.hpp"

#include <array>
#include <atomic>
#include <memory>
#include <stdexcept>

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros.h>

#include "harl/core/system/launches.hpp"
#include "harl/device/element_type.hpp"
#include "harl/device/gpu/default_stream.hpp"
#include "harl/device/gpu/device_vector.hpp"
#include "harl/device/gpu/networks.hpp"
#include "harl/device/readings.hpp"

namespace harl::gpu {
namespace {

using at::Tensor;

/// Each copy takes a new one. LibTorch keeps a pool of them, and hands none out again before the
/// copies that use it are done, so the host never writes over a copy that is still queued.
Tensor pinned_copy(const Tensor& tensor) {
  const OnDefaultStream in_order;
  return at::empty(tensor.sizes(), at::TensorOptions(tensor.scalar_type()).pinned_memory(true))
      .copy_(tensor.detach());
}

/// It does not wait.
Tensor copy_on_gpu(const Tensor& tensor) {
  const OnDefaultStream in_order;
  return at::empty(tensor.sizes(), at::device(device()).dtype(tensor.scalar_type()))
      .copy_(pinned_copy(tensor), /*non_blocking=*/true);
}

class GpuDevice : public ComputeDevice {
 public:
  void place(const AnyArray& array, int steps) const override {
    if (array.storage->device == this && storage_of(array).size(0) >= steps) return;
    const OnDefaultStream in_order;
    array.storage->device = this;
    array.storage->memory = std::make_shared<Tensor>(at::zeros(
        {steps, array.envs, row_elements(array)}, at::device(device()).dtype(element_type(array))));
  }

  Tensor tensor(const AnyArray& array) const override { return storage_of(array); }
  void* address(const AnyArray& array) const override { return gpu::address(storage_of(array)); }

  void carry_over(FunctionRef<AnyArrays()> arrays) const override {
    std::vector<Copy> copies;
    for (const AnyArray& array : arrays()) {
      if (array.width == 0) continue;
      auto* first = pointer<std::byte>(storage_of(array));
      copies.push_back({first + (array.steps - 1) * array.step_bytes(), first, array.step_bytes()});
    }
    launch_copies(queue(), copies);
  }

  Tensor gather(std::span<const Step> steps, ArrayOfTrack array_of) const override {
    return Rows::of(steps).gather(array_of);
  }

  void scatter(std::span<const Step> steps, const Tensor& matrix,
               ArrayOfTrack array_of) const override {
    Rows::of(steps).scatter(matrix, array_of);
  }

  Tensor real_steps(std::span<const Step> steps) const override { return Rows::of(steps).real(); }

  Tensor upload(const Tensor& tensor) const override {
    if (!tensor.is_cpu()) return tensor;
    ++std::atomic_ref(traffic().uploads);
    return copy_on_gpu(tensor);
  }

  Tensor download(const Tensor& tensor) const override {
    ++std::atomic_ref(traffic().downloads);
    return pinned_copy(tensor);
  }

  Queue queue() const override { return gpu::queue(); }
  Tensor sum(const Tensor& terms) const override { return terms.sum(0, /*keepdim=*/true); }

  void observe(const Tensor& rows, const Tensor& kept, RunningMoments& moments, const Ranks& ranks,
               harl::Readings& readings, std::function<void()> added) const override {
    const Tensor weights = kept.defined() ? kept.view({-1, 1}) : rows.new_ones({rows.size(0), 1});
    const auto total = [](const Tensor& terms) { return terms.sum(0, false, at::kDouble); };
    const Tensor count = total(weights);
    const Tensor sums = total(rows * weights);
    const Tensor deviations = rows - (sums / count.clamp_min(1)).to(at::kFloat);
    readings.ask(at::cat({count, sums, total(deviations.square_().mul_(weights))}),
                 [&moments, &ranks, added = std::move(added)](std::span<const double> sample) {
                   moments.add_from_all(ranks, [&](RunningMoments& own) { own.merge(sample); });
                   added();
                 });
  }

  bool may_be_true(const Tensor& /*flag*/) const override { return true; }

  /// One block, so that the calling thread queues all the work.
  Tiles tiles(bool has_images) const override { return {has_images ? 1 << 12 : 1 << 17, 1}; }

  ModuleInput input(const Network& network, const Tile& tile) const override {
    return gather_input(std::array{&network}, tile.tracks, Rows::of(tile.steps), tile.sequences);
  }

  void forward(const Network& network, const Batch& batch, bool store_states,
               const Readout& readout) const override {
    gpu::forward(network, batch, store_states, readout);
  }
};

/// LibTorch reuses the memory only for work that is queued later.
void upload_packet(const Queue& target, std::span<std::byte> packet,
                   FunctionRef<void(std::byte*)> use) {
  // A program may simulate a queue of its own, on the host's memory.
  if (target.simulate != queue().simulate) return use(packet.data());
  const Tensor bytes = at::from_blob(packet.data(), {std::ssize(packet)}, at::kByte);
  use(pointer<std::byte>(copy_on_gpu(bytes)));
}

[[maybe_unused]] const bool uploads_packets = (gpu_launches().upload = upload_packet) != nullptr;

}  // namespace

const ComputeDevice& gpu_device() {
  static const GpuDevice one;
  return one;
}

const Tensor& storage_of(const AnyArray& array) {
  if (!array.storage->memory) throw std::logic_error("an array has not been placed on the GPU");
  return *static_cast<const Tensor*>(array.storage->memory.get());
}

std::shared_ptr<void> allocate(size_t bytes) {
  const OnDefaultStream in_order;
  const auto owner = std::make_shared<Tensor>(
      at::zeros({static_cast<int64_t>(bytes)}, at::device(device()).dtype(at::kByte)));
  return {owner, address(*owner)};
}

}  // namespace harl::gpu
