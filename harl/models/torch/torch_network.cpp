#include "harl/models/torch/torch_network.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/GradMode.h>
#include <torch/csrc/autograd/autograd.h>

#include "harl/models/torch/gather.hpp"
#include "harl/models/torch/standard_module.hpp"

namespace harl {
namespace {

using at::Tensor;

/// Shares the matrix's memory.
Tensor as_tensor(Matrix matrix) {
  return at::from_blob(matrix.data, {matrix.rows, matrix.cols}, {matrix.stride, 1}, at::kFloat);
}

class TorchNetwork : public Network {
 public:
  TorchNetwork(Architecture architecture, Compute& compute, Tiling tiling)
      : Network(std::move(architecture), compute, tiling) {
    for (const ParameterSlot& slot : architecture_.parameters) {
      const Tensor view = weights().narrow(0, slot.offset, slot.size).view(slot.shape);
      parameters_.push_back(view.detach().requires_grad_());
    }
  }

  /// Tiles are large enough to hide the cost of dispatching an operator, and small enough that
  /// images' activations fit in memory.
  static Tiling tiling_for(const Architecture& architecture, const Compute& compute) {
    const bool has_images = !architecture.convolutions.empty();
    if (compute.device != "cpu") return {1, 1, has_images ? 1 << 12 : 1 << 17};
    const int rows = has_images ? 256 : 1024;
    return {.rows_per_block = rows, .most_blocks = 16, .rows_per_tile = rows};
  }

  Backend backend() const override { return Backend::kTorch; }

  std::vector<double> backward(const Batch& batch, const Loss& loss) override {
    std::vector sums(block_count(batch), std::vector<double>(loss.figure_count()));
    gradient().copy_(sum_over_tiles(batch, [&](int block, const Tile& tile, const Tensor& outputs) {
      return flat_gradient(loss.evaluate(tile.steps, outputs, sums[block]), false);
    }));
    return add_blocks(sums);
  }

  Tensor curvature_product(const Batch& batch, const Divergence& divergence,
                           const Tensor& direction) override {
    return sum_over_tiles(batch, [&](int, const Tile& tile, const Tensor& outputs) {
      const Tensor slope = flat_gradient(divergence.evaluate(tile.steps, outputs), true);
      return flat_gradient(slope.dot(direction), false);
    });
  }

 protected:
  ConstMatrix infer(const Tile& tile, ConstMatrix first_states, Matrix states,
                    Scratch& scratch) const override {
    const c10::NoGradGuard no_gradients;
    const Matrix first = scratch.matrix(first_states.rows, first_states.cols);
    for (int row = 0; row < first.rows; ++row) std::ranges::copy(first_states.row(row), first[row]);
    const ModuleOutput result = run(tile, first);
    if (states.cols > 0) as_tensor(states).copy_(result.rnn_states);
    const Matrix outputs = scratch.matrix(tile.rows(), architecture_.output_width);
    as_tensor(outputs).copy_(result.outputs);
    return outputs;
  }

 private:
  ModuleOutput run(const Tile& tile, Matrix first_states) const {
    keep_torch_on_this_thread();
    const at::Device device = weights().device();
    const int width = architecture_.input.width();
    const Tensor values = at::empty({tile.rows(), width}, at::kFloat);
    encoder_.write_values(tile, {values.data_ptr<float>(), tile.rows(), width, width});
    ModuleInput input{.values = values.to(device)};
    if (!architecture_.convolutions.empty()) {
      input.pixels = gather_rows(tile.steps, device, [&](int track) -> const StepArray<uint8_t>& {
        return tile.tracks[track].obs->pixels;
      });
    }
    if (!architecture_.gru.empty()) {
      const Tensor masks = at::empty({tile.rows()}, at::kFloat);
      InputEncoder::write_masks(tile, {masks.data_ptr<float>(), tile.steps.size()});
      input.masks = masks.to(device);
      input.rnn_states = as_tensor(first_states).to(device);
    }
    return run_standard_module(architecture_, parameters_, input);
  }

  Tensor flat_gradient(const Tensor& scalar, bool differentiable) const {
    std::vector<Tensor> parts =
        torch::autograd::grad({scalar}, parameters_, {}, differentiable, differentiable, true);
    for (size_t i = 0; i < parts.size(); ++i) {
      parts[i] = (parts[i].defined() ? parts[i] : at::zeros_like(parameters_[i])).reshape({-1});
    }
    return at::cat(parts);
  }

  Tensor sum_over_tiles(const Batch& batch,
                        FunctionRef<Tensor(int, const Tile&, const Tensor&)> term) const {
    std::vector<Tensor> blocks(block_count(batch));
    for_each_tile(batch, [&](int block, const Tile& tile) {
      const c10::AutoGradMode with_gradients(true);
      Scratch scratch;
      const Matrix first_states = scratch.matrix(tile.sequences, architecture_.rnn_state_width());
      InputEncoder::write_first_states(tile, first_states);
      const Tensor value = term(block, tile, run(tile, first_states).outputs);
      blocks[block] = blocks[block].defined() ? blocks[block].add_(value) : value;
    });
    for (size_t block = 1; block < blocks.size(); ++block) blocks[0].add_(blocks[block]);
    return blocks[0];
  }

  /// Views of the flat weights that autograd treats as leaves.
  std::vector<Tensor> parameters_;
};

}  // namespace

std::unique_ptr<Network> make_torch_network(Architecture architecture, Compute& compute) {
  const auto tiling = TorchNetwork::tiling_for(architecture, compute);
  return std::make_unique<TorchNetwork>(std::move(architecture), compute, tiling);
}

}  // namespace harl
