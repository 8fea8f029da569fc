#include "harl/models/fused/fused_network.hpp"

#include <algorithm>
#include <deque>
#include <optional>

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>

#include "harl/kernels/elementwise.hpp"
#include "harl/models/fused/tile_pass.hpp"

namespace harl {
namespace {

class FusedNetwork : public Network {
 public:
  FusedNetwork(Architecture architecture, Compute& compute, Tiling tiling)
      : Network(std::move(architecture), compute, tiling), layers_(architecture_) {}

  /// An MLP's tile fits in L2 with the weights. A GRU's cannot, so it takes enough sequences to
  /// make each pass over the weights worth while.
  static Tiling tiling_for(const Architecture& architecture) {
    return {.rows_per_block = 256,
            .most_blocks = 32,
            .rows_per_tile = architecture.gru.empty() ? 128 : 256};
  }

  Backend backend() const override { return Backend::kFused; }

  void weights_changed() override {
    const auto* values = weights().const_data_ptr<float>();
    for_each_linear([&](int index) { layers_.linears[index].fold(values); });
  }

 protected:
  std::vector<double> backward_by_tile(const Batch& batch, const Loss& loss) override {
    std::vector sums(block_count(batch), std::vector<double>(loss.figure_count()));
    backpropagate(batch, gradient(),
                  [&](int block, const Tile& tile, TilePass& pass, Scratch& scratch) {
                    const Matrix d_outputs = scratch.zeros(tile.rows(), architecture_.output_width);
                    loss.differentiate(tile.steps, pass.outputs(), d_outputs, sums[block]);
                    return d_outputs;
                  });
    return add_blocks(sums);
  }

  std::vector<double> backward_at_once(const Batch& batch, const Loss& loss) override {
    // Shared by all the networks that this thread trains, which keeps it in the cache.
    thread_local std::deque<Scratch::Stack> activations;
    const TiledBatch tiled = cut_into_tiles(batch);
    const int blocks = static_cast<int>(tiled.blocks.size());
    activations.resize(std::max(activations.size(), tiled.blocks.size()));
    std::deque<Scratch> kept(activations.begin(), activations.begin() + blocks);
    std::vector<std::optional<TilePass>> passes(tiled.tiles.size());

    Scratch lasting;
    const int rows = static_cast<int>(tiled.steps.size());
    const Matrix outputs = lasting.matrix(rows, architecture_.output_width);
    const Matrix d_outputs = lasting.zeros(rows, architecture_.output_width);
    pool_.run(blocks, [&](int block) {
      for (int tile = tiled.blocks[block].begin; tile < tiled.blocks[block].end; ++tile) {
        const ConstMatrix own = passes[tile].emplace(run(tiled.tiles[tile], kept[block])).outputs();
        std::copy_n(own.data, own.rows * own.stride, outputs[tiled.first_row(tile)]);
      }
    });

    std::vector<double> sums(loss.figure_count());
    loss.differentiate(tiled.steps, outputs, d_outputs, sums);

    const Matrix folded = folded_gradients(blocks, lasting);
    pool_.run(blocks, [&](int block) {
      std::ranges::fill(folded.row(block), 0);
      for (int tile = tiled.blocks[block].begin; tile < tiled.blocks[block].end; ++tile) {
        passes[tile]->backward(d_outputs.row_block(tiled.first_row(tile), tiled.tiles[tile].rows()),
                               folded[block]);
      }
    });
    add_and_unfold(folded, gradient());
    return sums;
  }

  /// At its minimum the divergence's Hessian is J' M J, with J the network's Jacobian and M the
  /// curvature in the outputs. That takes one tangent pass and one backward pass.
  at::Tensor own_curvature_product(const Batch& batch, const Divergence& divergence,
                                   const at::Tensor& direction) override {
    const auto* values = weights().const_data_ptr<float>();
    const at::Tensor dense = direction.contiguous();
    for_each_linear([&](int index) {
      layers_.linears[index].fold_direction(values, dense.const_data_ptr<float>());
    });
    at::Tensor product = at::empty_like(weights());
    backpropagate(batch, product, [&](int, const Tile& tile, TilePass& pass, Scratch&) {
      const Matrix tangent = pass.tangent();
      divergence.apply_curvature(tile.steps, pass.outputs(), tangent);
      return tangent;
    });
    return product;
  }

  ConstMatrix infer(const Tile& tile, ConstMatrix first_states, Matrix states,
                    Scratch& scratch) const override {
    const TilePass pass(layers_, encoder_, tile, first_states, scratch);
    pass.write_states(states);
    return pass.outputs();
  }

 private:
  using OutputGradient = FunctionRef<Matrix(int, const Tile&, TilePass&, Scratch&)>;

  void for_each_linear(FunctionRef<void(int)> visit) const {
    pool_.run(static_cast<int>(layers_.linears.size()), visit);
  }

  TilePass run(const Tile& tile, Scratch& scratch) const {
    const Matrix first_states = scratch.matrix(tile.sequences, architecture_.rnn_state_width());
    InputEncoder::write_first_states(tile, first_states);
    return {layers_, encoder_, tile, first_states, scratch};
  }

  /// A row for each block.
  Matrix folded_gradients(int blocks, Scratch& scratch) const {
    return scratch.matrix(blocks, static_cast<int>(layers_.gradient_offsets.back()));
  }

  void backpropagate(const Batch& batch, const at::Tensor& result, OutputGradient output_gradient) {
    Scratch lasting;
    const int blocks = block_count(batch);
    const Matrix folded = folded_gradients(blocks, lasting);
    const std::span<bool> started = lasting.array<bool>(blocks);
    std::ranges::fill(started, false);

    for_each_tile(batch, [&](int block, const Tile& tile) {
      Scratch scratch;
      TilePass pass = run(tile, scratch);
      const Matrix d_outputs = output_gradient(block, tile, pass, scratch);
      if (!std::exchange(started[block], true)) std::ranges::fill(folded.row(block), 0);
      pass.backward(d_outputs, folded[block]);
    });
    add_and_unfold(folded, result);
  }

  void add_and_unfold(Matrix folded, const at::Tensor& result) const {
    constexpr int kSlice = 2048;
    pool_.run(divide_up(folded.cols, kSlice), [&](int slice) {
      const int first = slice * kSlice;
      const int count = std::min(kSlice, folded.cols - first);
      for (int block = 1; block < folded.rows; ++block) {
        add_rows({folded[block] + first, 1, count, 0}, folded[0] + first);
      }
    });
    const auto* values = weights().const_data_ptr<float>();
    auto* gradient = result.data_ptr<float>();
    for_each_linear([&](int index) {
      layers_.linears[index].unfold_gradient(values, folded[0] + layers_.gradient_offsets[index],
                                             gradient);
    });
  }

  FusedLayers layers_;
};

}  // namespace

std::unique_ptr<Network> make_fused_network(Architecture architecture, Compute& compute) {
  const auto tiling = FusedNetwork::tiling_for(architecture);
  return std::make_unique<FusedNetwork>(std::move(architecture), compute, tiling);
}

}  // namespace harl
