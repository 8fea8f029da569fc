#include "harl/models/fused/fused_network.hpp"

#include <algorithm>
#include <deque>
#include <optional>

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>

#include "harl/core/config/versions.hpp"
#include "harl/models/fused/block_sums.hpp"
#include "harl/models/fused/tile_pass.hpp"
#include "harl/models/gradient_kernels.hpp"

namespace harl {
namespace {

OptionGroup options("algo_args.device", Applies::kToTheRun);
const Option<int> kMostBlocks(
    options, "most_blocks", 1024,
    "The most blocks that the CPU's fused path cuts a batch into, and so the most threads that it "
    "can keep busy. A block has about 256 steps. Their number affects the rounding.",
    at_least(1));
const Version1Default kEarlierMostBlocks(kMostBlocks, {"32"});

/// Each block may need a gradient of its own at once. A wide network gets only as many blocks as
/// keep those within this many floats, but is not held below `kBlocksOfAnyNetwork`.
constexpr int64_t kMostGradientFloats = int64_t{1} << 27;
constexpr int64_t kBlocksOfAnyNetwork = 32;

/// Up to this many weights, folding them takes no longer than handing the work out.
constexpr int kFoldedByOneThread = 1 << 12;

/// Doubles in a cache line.
constexpr int kDoublesInLine = 8;

/// An MLP's tile fits in L2 with the weights. A recurrent one's cannot, so it takes enough
/// sequences to make each pass over the weights worth while. A graph keeps many layers for each of
/// its tokens.
int rows_per_tile(const Architecture& architecture) {
  if (!architecture.graph) return architecture.recurrent().empty() ? 128 : 256;
  constexpr int kTokensPerTile = 96;
  return divide_up(kTokensPerTile,
                   std::ranges::max(architecture.graph->layers, {}, &Layer::tokens).tokens);
}

class FusedNetwork : public Network {
 public:
  FusedNetwork(Architecture architecture, Compute& compute, Tiling tiling)
      : Network(std::move(architecture), compute, tiling),
        layers_(architecture_, compute.bfloat16 ? Factors::kBfloat16 : Factors::kFloat32) {
    for (int index = 0; index < std::ssize(layers_.linears); ++index) {
      const FusedLinear& linear = layers_.linears[index];
      // Narrow slices of the inputs read memory in short runs, so there is only one for each
      // thread.
      const int slices = std::min(linear.input_panels(), pool_.threads());
      for (int slice = 0; slice < slices; ++slice) {
        unfolding_.push_back({index, even_part(linear.input_panels(), slices, slice)});
      }
      for (int panel = 0; panel < linear.output_panels(); ++panel)
        folding_.push_back({index, panel});
    }
  }

  static Tiling tiling_for(const Config& config, const Architecture& architecture) {
    const int64_t affordable =
        std::max(kMostGradientFloats / architecture.parameter_count(), kBlocksOfAnyNetwork);
    // A frozen agent's config has only the options of its network. It never learns.
    const int64_t allowed = config.has(kMostBlocks) ? config[kMostBlocks] : kBlocksOfAnyNetwork;
    return {.rows_per_block = 256,
            .most_blocks = static_cast<int>(std::min(allowed, affordable)),
            .rows_per_tile = rows_per_tile(architecture)};
  }

  Backend backend() const override { return Backend::kFused; }

  /// The sums need no tensor of their own here, and all threads would wait while it is made.
  at::Tensor differentiate_and_inspect(const Batch& batch, const Loss& loss) override {
    const std::vector<double> sums = backward(batch, loss);
    return inspect_gradient(*this, sums.data(), static_cast<int>(sums.size()));
  }

  void weights_changed() override {
    const auto* values = weights().const_data_ptr<float>();
    for (FusedScale& scale : layers_.scales) scale.fold(values);
    run_tasks(folding_, [&](FoldingTask task) {
      layers_.linears[task.linear].fold(values, task.output_panel);
    });
  }

 protected:
  std::vector<double> backward_by_tile(const Batch& batch, const Loss& loss) override {
    // A loss adds to its figures at every step, so each block's get cache lines of their own.
    const size_t figures = loss.figure_count();
    const size_t stride = size_t{kDoublesInLine} * divide_up(loss.figure_count(), kDoublesInLine);
    Scratch lasting;
    const std::span<double> sums = lasting.array<double>(block_count(batch) * stride);
    std::ranges::fill(sums, 0);
    backpropagate(batch, gradient(),
                  [&](int block, const Tile& tile, TilePass& pass, Scratch& scratch) {
                    const Matrix d_outputs = scratch.zeros(tile.rows(), architecture_.output_width);
                    loss.differentiate(tile.steps, pass.outputs(), d_outputs,
                                       sums.subspan(block * stride, figures));
                    return d_outputs;
                  });
    std::vector<double> totals(figures);
    for (size_t first = 0; first < sums.size(); first += stride) {
      for (size_t figure = 0; figure < figures; ++figure) totals[figure] += sums[first + figure];
    }
    return totals;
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

    BlockSums folded(blocks, folded_size(), pool_.threads());
    pool_.run(blocks, [&](int block) {
      for (int tile = tiled.blocks[block].begin; tile < tiled.blocks[block].end; ++tile) {
        add_tile(*passes[tile],
                 d_outputs.row_block(tiled.first_row(tile), tiled.tiles[tile].rows()), folded,
                 block);
      }
      folded.finish(block);
    });
    unfold(folded, gradient());
    return sums;
  }

  /// At its minimum the divergence's Hessian is J' M J, with J the network's Jacobian and M the
  /// curvature in the outputs. That takes one tangent pass and one backward pass.
  at::Tensor own_curvature_product(const Batch& batch, const Divergence& divergence,
                                   const at::Tensor& direction) override {
    const auto* values = weights().const_data_ptr<float>();
    const at::Tensor dense = direction.contiguous();
    const auto* along = dense.const_data_ptr<float>();
    for (FusedLinear& linear : layers_.linears) linear.reserve_direction();
    for (FusedScale& scale : layers_.scales) scale.fold_direction(along);
    run_tasks(folding_, [&](FoldingTask task) {
      layers_.linears[task.linear].fold_direction(values, along, task.output_panel);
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

  void infer_in_turn(const Tile& tile, Choose choose) const override {
    Scratch scratch;
    GraphPass pass(layers_, tile, read_input(layers_, encoder_, tile, scratch), scratch);
    for (int member = 0; member < std::ssize(tile.tracks); ++member) {
      choose(member, pass.of_member(layers_.graph->output, member));
    }
  }

 private:
  using OutputGradient = FunctionRef<Matrix(int, const Tile&, TilePass&, Scratch&)>;

  struct FoldingTask {
    int linear;
    int output_panel;
  };
  struct UnfoldingTask {
    int linear;
    Range input_panels;
  };

  template <class Task, class Visit>
  void run_tasks(const std::vector<Task>& tasks, const Visit& visit) const {
    if (folded_size() <= kFoldedByOneThread) {
      std::ranges::for_each(tasks, visit);
    } else {
      pool_.run(static_cast<int>(tasks.size()), [&](int index) { visit(tasks[index]); });
    }
  }

  /// A block's first tile overwrites the row of sums, which therefore needs no clearing.
  static void add_tile(TilePass& pass, ConstMatrix d_outputs, BlockSums& folded, int block) {
    const bool accumulate = folded.has_begun(block);
    pass.backward(d_outputs, folded.row(block), accumulate);
  }

  TilePass run(const Tile& tile, Scratch& scratch) const {
    const Matrix first_states = scratch.matrix(tile.sequences, architecture_.rnn_state_width());
    InputEncoder::write_first_states(tile, first_states);
    return {layers_, encoder_, tile, first_states, scratch};
  }

  int64_t folded_size() const { return layers_.gradient_size; }

  void backpropagate(const Batch& batch, const at::Tensor& result, OutputGradient output_gradient) {
    const int blocks = block_count(batch);
    BlockSums folded(blocks, folded_size(), pool_.threads());
    std::vector<int> sequences_done(blocks);

    for_each_tile(batch, [&](int block, const Tile& tile) {
      Scratch scratch;
      TilePass pass = run(tile, scratch);
      const Matrix d_outputs = output_gradient(block, tile, pass, scratch);
      add_tile(pass, d_outputs, folded, block);
      sequences_done[block] += tile.sequences;
      if (sequences_done[block] == sequences_of_block(batch, blocks, block).size())
        folded.finish(block);
    });
    unfold(folded, result);
  }

  void unfold(const BlockSums& folded, const at::Tensor& result) const {
    const auto* values = weights().const_data_ptr<float>();
    auto* gradient = result.data_ptr<float>();
    for (const FusedScale& scale : layers_.scales) scale.unfold_gradient(folded, gradient);
    run_tasks(unfolding_, [&](UnfoldingTask task) {
      layers_.linears[task.linear].unfold_gradient(
          values, folded, layers_.gradient_offsets[task.linear], task.input_panels, gradient);
    });
  }

  FusedLayers layers_;
  std::vector<FoldingTask> folding_;
  std::vector<UnfoldingTask> unfolding_;
};

}  // namespace

std::unique_ptr<Network> make_fused_network(const Config& config, Architecture architecture,
                                            Compute& compute) {
  const auto tiling = FusedNetwork::tiling_for(config, architecture);
  return std::make_unique<FusedNetwork>(std::move(architecture), compute, tiling);
}

}  // namespace harl
