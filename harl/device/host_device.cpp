// The CPU as a device. Arrays are used where they are, and nothing has to wait.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/tensor.h>

#include "harl/device/element_type.hpp"
#include "harl/models/network.hpp"
#include "harl/models/torch/standard_module.hpp"

namespace harl {
namespace {

using at::Tensor;

Matrix as_matrix(const Tensor& dense) {
  const int cols = static_cast<int>(dense.size(1));
  return {dense.data_ptr<float>(), static_cast<int>(dense.size(0)), cols, cols};
}

std::span<const float> floats_in(const Tensor& dense) {
  return {dense.const_data_ptr<float>(), static_cast<size_t>(dense.numel())};
}

class HostDevice : public ComputeDevice {
 public:
  void place(const AnyArray& /*array*/, int /*steps*/) const override {}

  Tensor tensor(const AnyArray& array) const override {
    return at::from_blob(
        address(array), {array.steps, array.envs, row_elements(array)},
        [kept = array.storage->host_memory](void* /*memory*/) {}, element_type(array));
  }

  void* address(const AnyArray& array) const override { return const_cast<void*>(array.host); }
  void carry_over(FunctionRef<AnyArrays()> /*arrays*/) const override {}

  Tensor gather(std::span<const Step> steps, ArrayOfTrack array_of) const override {
    const AnyArray shape = array_of(0);
    Tensor matrix = at::empty({std::ssize(steps), row_elements(shape)}, element_type(shape));
    for_each_row(steps, matrix, array_of,
                 [&](const Step& /*step*/, std::byte* row, const std::byte* stored) {
                   std::copy_n(stored, shape.row_bytes(), row);
                 });
    return matrix;
  }

  void scatter(std::span<const Step> steps, const Tensor& matrix,
               ArrayOfTrack array_of) const override {
    const AnyArray shape = array_of(0);
    for_each_row(steps, matrix.to(element_type(shape)).contiguous(), array_of,
                 [&](const Step& step, const std::byte* row, std::byte* stored) {
                   if (!step.padding) std::copy_n(row, shape.row_bytes(), stored);
                 });
  }

  Tensor real_steps(std::span<const Step> steps) const override {
    Tensor real = at::empty({std::ssize(steps)}, at::kFloat);
    std::ranges::transform(steps, real.data_ptr<float>(),
                           [](const Step& step) { return !step.padding; });
    return real;
  }

  Tensor upload(const Tensor& tensor) const override { return tensor; }
  Tensor download(const Tensor& tensor) const override { return tensor; }
  Queue queue() const override { return {}; }

  Tensor sum(const Tensor& terms) const override {
    const Tensor dense = terms.contiguous();
    const auto* first = dense.const_data_ptr<double>();
    return at::tensor(std::accumulate(first, first + dense.numel(), 0.0), at::kDouble);
  }

  void observe(const Tensor& rows, const Tensor& kept, RunningMoments& moments, const Ranks& ranks,
               Readings& /*readings*/, std::function<void()> added) const override {
    const Matrix values = as_matrix(rows);
    const std::span<const float> keeps = kept.defined() ? floats_in(kept) : std::span<float>();
    moments.add_from_all(ranks, [&](RunningMoments& own) {
      for (int row = 0; row < values.rows; ++row) {
        if (keeps.empty() || keeps[row] != 0) own.add(values.row(row));
      }
    });
    added();
  }

  bool may_be_true(const Tensor& flag) const override { return flag.item<bool>(); }

  /// Large enough to hide the cost of dispatching an operator, and small enough that images'
  /// activations fit in memory.
  Tiles tiles(bool has_images) const override { return {has_images ? 256 : 1024, 16}; }

  ModuleInput input(const Network& network, const Tile& tile) const override {
    const Architecture& architecture = network.architecture();
    const ComputeDevice& target = ComputeDevice::of(network.weights());
    const Tensor values = at::empty({tile.rows(), architecture.input.width()}, at::kFloat);
    network.encoder().write_values(tile, as_matrix(values));

    ModuleInput input{.values = target.upload(values)};
    gather_stored(
        architecture, tile.tracks,
        [&](ArrayOfTrack array_of) { return target.upload(gather(tile.steps, array_of)); }, input);
    if (architecture.rnn_state_width() == 0) return input;
    const Tensor masks = at::empty({tile.rows()}, at::kFloat);
    InputEncoder::write_masks(tile, {masks.data_ptr<float>(), tile.steps.size()});
    const Tensor states = at::empty({tile.sequences, architecture.rnn_state_width()}, at::kFloat);
    InputEncoder::write_first_states(tile, as_matrix(states));
    input.masks = target.upload(masks);
    input.rnn_states = target.upload(states);
    return input;
  }

  void forward(const Network& network, const Batch& batch, bool store_states,
               const Readout& readout) const override {
    network.forward(batch, store_states, readout.rows);
  }

 private:
  /// Calls `visit(step, its row of the matrix, its row of its array)`.
  template <class Visit>
  void for_each_row(std::span<const Step> steps, const Tensor& matrix, ArrayOfTrack array_of,
                    const Visit& visit) const {
    const AnyArray shape = array_of(0);
    std::vector<std::byte*> arrays;
    auto* row = static_cast<std::byte*>(matrix.data_ptr());
    for (const Step& step : steps) {
      while (std::ssize(arrays) <= step.track) {
        arrays.push_back(static_cast<std::byte*>(address(array_of(std::ssize(arrays)))));
      }
      visit(step, row,
            arrays[step.track] + step.t * shape.step_bytes() + step.env * shape.row_bytes());
      row += shape.row_bytes();
    }
  }
};

}  // namespace

const ComputeDevice& ComputeDevice::host() {
  static const HostDevice device;
  return device;
}

}  // namespace harl
