#include "harl/models/torch/torch_network.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/GradMode.h>
#include <torch/csrc/autograd/autograd.h>

#include "harl/models/torch/custom_base.hpp"
#include "harl/models/torch/tensor_graph.hpp"

namespace harl {
namespace {

using at::Tensor;

/// Shares the matrix's memory.
Tensor as_tensor(Matrix matrix) {
  return at::from_blob(matrix.data, {matrix.rows, matrix.cols}, {matrix.stride, 1}, at::kFloat);
}

void add_to(Tensor& sum, const Tensor& term) { sum = sum.defined() ? sum.add_(term) : term; }

Tensor total(std::span<const Tensor> terms) {
  Tensor sum;
  for (const Tensor& term : terms) add_to(sum, term);
  return sum;
}

/// A custom base is in training mode while a loss is differentiated, and otherwise in eval mode.
class TrainingMode {
 public:
  explicit TrainingMode(const CustomBase* base) : base_(base) {
    if (base_) base_->set_training(true);
  }
  ~TrainingMode() {
    if (base_) base_->set_training(false);
  }
  TrainingMode(const TrainingMode&) = delete;
  TrainingMode& operator=(const TrainingMode&) = delete;

 private:
  const CustomBase* base_;
};

}  // namespace

TorchNetwork::TorchNetwork(const Architecture& architecture, std::unique_ptr<CustomBase> base,
                           const Tensor& initial, Compute& compute)
    : Network(architecture, compute, tiling_for(architecture, base.get(), compute)),
      base_(std::move(base)) {
  weights().copy_(initial);
  if (base_) {
    base_->join(*this);
    for (const NamedTensor& own : base_->parameters()) parameters_.push_back(own.tensor);
  }
  for (const ParameterSlot& slot : std::span(slots()).subspan(parameters_.size())) {
    parameters_.push_back(view(weights(), slot).detach().requires_grad_());
  }
}

TorchNetwork::~TorchNetwork() = default;

Network::Tiling TorchNetwork::tiling_for(const Architecture& architecture, const CustomBase* base,
                                         const Compute& compute) {
  const auto [rows, most_blocks] =
      ComputeDevice::of(compute).tiles(!architecture.input.observation.images().empty());
  const bool takes_turns = base && base->has_side_effects();
  return {rows, takes_turns ? 1 : most_blocks, rows};
}

void TorchNetwork::serialize(const Archive& archive) {
  Network::serialize(archive);
  if (base_) base_->serialize(archive);
}

Tensor TorchNetwork::differentiate(const Batch& batch, const Loss& loss) {
  Tensor sums = no_sums(loss);
  if (batch.sequences.empty()) {
    gradient().zero_();
  } else {
    sums = loss.needs_whole_batch() ? sums_at_once(batch, loss) : sums_by_tile(batch, loss);
  }
  sum_over_ranks(gradient(), compute_.ranks);
  sum_over_ranks(sums, compute_.ranks);
  return sums;
}

ModuleOutput TorchNetwork::run_module(const ModuleInput& input) const {
  return run_standard_module(architecture_, parameters_, base_.get(), input,
                             {.bfloat16 = compute_.bfloat16});
}

std::vector<double> TorchNetwork::backward_by_tile(const Batch& batch, const Loss& loss) {
  return read_numbers(sums_by_tile(batch, loss));
}

std::vector<double> TorchNetwork::backward_at_once(const Batch& batch, const Loss& loss) {
  return read_numbers(sums_at_once(batch, loss));
}

Tensor TorchNetwork::own_curvature_product(const Batch& batch, const Divergence& divergence,
                                           const Tensor& direction) {
  return sum_over_tiles(batch, [&](int, const Tile& tile, const Tensor& outputs) {
    const Tensor slope = flat_gradient(divergence.evaluate(tile.steps, outputs), true);
    return flat_gradient(slope.dot(direction), false);
  });
}

ConstMatrix TorchNetwork::infer(const Tile& tile, ConstMatrix first_states, Matrix states,
                                Scratch& scratch) const {
  const c10::NoGradGuard no_gradients;
  const Matrix first = scratch.matrix(first_states.rows, first_states.cols);
  for (int row = 0; row < first.rows; ++row) std::ranges::copy(first_states.row(row), first[row]);
  keep_torch_on_this_thread();
  const ComputeDevice& device = ComputeDevice::of(compute_);
  ModuleInput input = ComputeDevice::host().input(*this, tile);
  if (first.cols > 0) input.rnn_states = device.upload(as_tensor(first));
  const ModuleOutput result = run_module(input);
  if (states.cols > 0) as_tensor(states).copy_(device.download(result.rnn_states));
  const Matrix outputs = scratch.matrix(tile.rows(), static_cast<int>(result.outputs.size(1)));
  as_tensor(outputs).copy_(device.download(result.outputs));
  return outputs;
}

void TorchNetwork::infer_in_turn(const Tile& tile, Choose choose) const {
  const c10::NoGradGuard no_gradients;
  keep_torch_on_this_thread();
  const ComputeDevice& host = ComputeDevice::host();
  const ComputeDevice& device = ComputeDevice::of(compute_);
  ModuleInput input = host.input(*this, tile);
  TensorGraph graph(architecture_, parameters_, input, compute_.bfloat16);
  for (int member = 0; member < input.team; ++member) {
    const Tensor own = device.download(graph.outputs_of(member));
    Scratch scratch;
    const Matrix outputs =
        scratch.matrix(static_cast<int>(own.size(0)), static_cast<int>(own.size(1)));
    as_tensor(outputs).copy_(own);
    choose(member, outputs);
    input.actions = device.upload(
        host.gather(tile.steps, [&](int track) -> auto& { return *tile.tracks[track].actions; }));
  }
}

Tensor TorchNetwork::no_sums(const Loss& loss) const {
  return weights().new_zeros({loss.figure_count()}, at::kDouble);
}

Tensor TorchNetwork::sums_by_tile(const Batch& batch, const Loss& loss) {
  const TrainingMode training(base_.get());
  std::vector<Tensor> sums(block_count(batch));
  for (Tensor& own : sums) own = no_sums(loss);
  gradient().copy_(sum_over_tiles(batch, [&](int block, const Tile& tile, const Tensor& outputs) {
    return flat_gradient(loss.evaluate(tile.steps, outputs, sums[block]), false);
  }));
  return total(sums);
}

Tensor TorchNetwork::sums_at_once(const Batch& batch, const Loss& loss) {
  const TrainingMode training(base_.get());
  const TiledBatch tiled = cut_into_tiles(batch);
  const int blocks = static_cast<int>(tiled.blocks.size());
  const auto on_pool = [&](FunctionRef<void(int, int)> visit) {
    run_blocks(blocks, [&](int block) {
      keep_torch_on_this_thread();
      const c10::AutoGradMode with_gradients(true);
      for (int tile = tiled.blocks[block].begin; tile < tiled.blocks[block].end; ++tile) {
        visit(block, tile);
      }
    });
  };
  std::vector<Tensor> outputs(tiled.tiles.size());
  on_pool([&](int, int tile) { outputs[tile] = replay(tiled.tiles[tile]); });

  // Cutting the graph here lets the tiles go back through the network in parallel.
  const c10::AutoGradMode with_gradients(true);
  const Tensor joined = at::cat(outputs).detach().requires_grad_();
  Tensor sums = no_sums(loss);
  const Tensor d_outputs =
      torch::autograd::grad({loss.evaluate(tiled.steps, joined, sums)}, {joined})[0];

  std::vector<Tensor> parts(blocks);
  on_pool([&](int block, int tile) {
    const Tensor own = d_outputs.narrow(0, tiled.first_row(tile), outputs[tile].size(0));
    add_to(parts[block], flat_gradient((std::exchange(outputs[tile], {}) * own).sum(), false));
  });
  gradient().copy_(total(parts));
  return sums;
}

Tensor TorchNetwork::flat_gradient(const Tensor& scalar, bool differentiable) const {
  std::vector<Tensor> parts =
      torch::autograd::grad({scalar}, parameters_, {}, differentiable, differentiable, true);
  for (size_t i = 0; i < parts.size(); ++i) {
    parts[i] = (parts[i].defined() ? parts[i] : at::zeros_like(parameters_[i])).reshape({-1});
  }
  return at::cat(parts);
}

Tensor TorchNetwork::sum_over_tiles(
    const Batch& batch, FunctionRef<Tensor(int, const Tile&, const Tensor&)> term) const {
  std::vector<Tensor> blocks(block_count(batch));
  for_each_tile(batch, [&](int block, const Tile& tile) {
    const c10::AutoGradMode with_gradients(true);
    add_to(blocks[block], term(block, tile, replay(tile)));
  });
  return total(blocks);
}

/// The outputs, from the stored states before the tile's first steps.
Tensor TorchNetwork::replay(const Tile& tile) const {
  keep_torch_on_this_thread();
  return run_module(ComputeDevice::of(tile.tracks[0].obs->values).input(*this, tile)).outputs;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): a released signature.
std::unique_ptr<Network> make_torch_network(Architecture architecture,
                                            std::unique_ptr<CustomBase> base, const Tensor& initial,
                                            Compute& compute) {
  return std::make_unique<TorchNetwork>(architecture, std::move(base), initial, compute);
}

}  // namespace harl
