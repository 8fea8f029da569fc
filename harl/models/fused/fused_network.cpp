#include "harl/models/fused/fused_network.hpp"

#include <algorithm>
#include <deque>
#include <optional>

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>

#include "harl/models/fused/block_sums.hpp"
#include "harl/models/fused/tile_pass.hpp"

namespace harl {
namespace {

/// Up to this many weights, moving them to another core and back costs more than it saves.
constexpr int kFoldedByOneThread = 1 << 16;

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

    BlockSums folded(blocks, folded_size(), lasting);
    pool_.run(blocks, [&](int block) {
      folded.clear(block);
      for (int tile = tiled.blocks[block].begin; tile < tiled.blocks[block].end; ++tile) {
        passes[tile]->backward(d_outputs.row_block(tiled.first_row(tile), tiled.tiles[tile].rows()),
                               folded[block]);
      }
      folded.finish(block);
    });
    unfold(folded.total(), gradient());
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
    const int count = static_cast<int>(layers_.linears.size());
    if (folded_size() > kFoldedByOneThread) return pool_.run(count, visit);
    for (int index = 0; index < count; ++index) visit(index);
  }

  TilePass run(const Tile& tile, Scratch& scratch) const {
    const Matrix first_states = scratch.matrix(tile.sequences, architecture_.rnn_state_width());
    InputEncoder::write_first_states(tile, first_states);
    return {layers_, encoder_, tile, first_states, scratch};
  }

  int folded_size() const { return static_cast<int>(layers_.gradient_offsets.back()); }

  void backpropagate(const Batch& batch, const at::Tensor& result, OutputGradient output_gradient) {
    Scratch lasting;
    const int blocks = block_count(batch);
    BlockSums folded(blocks, folded_size(), lasting);
    std::vector<int> sequences_done(blocks);

    for_each_tile(batch, [&](int block, const Tile& tile) {
      Scratch scratch;
      TilePass pass = run(tile, scratch);
      const Matrix d_outputs = output_gradient(block, tile, pass, scratch);
      if (sequences_done[block] == 0) folded.clear(block);
      pass.backward(d_outputs, folded[block]);
      sequences_done[block] += tile.sequences;
      const Range own = even_part(static_cast<int>(batch.sequences.size()), blocks, block);
      if (sequences_done[block] == own.size()) folded.finish(block);
    });
    unfold(folded.total(), result);
  }

  void unfold(const float* folded, const at::Tensor& result) const {
    const auto* values = weights().const_data_ptr<float>();
    auto* gradient = result.data_ptr<float>();
    for_each_linear([&](int index) {
      layers_.linears[index].unfold_gradient(values, folded + layers_.gradient_offsets[index],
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
