// A batch's pass through the fused network on a GPU, in one launch. A `Job` says what becomes of
// each step's outputs:
//
//   static constexpr int kFigures;    // The sums that it adds to; 0 if there is no backward pass.
//   HARL_PORTABLE void operator()(const Block& block, const JobRow& row) const;
#pragma once

#include "harl/buffers/sequence_list.hpp"
#include "harl/models/fused_gpu/tile_gradient.hpp"

namespace harl {
namespace gpu {

/// A step that is no padding.
struct JobRow {
  Step step;
  const float* outputs;
  /// It starts at zero.
  float* d_outputs;
  /// Working memory for a distribution and twice its log-probabilities.
  float* room;
  double* sums;
};

struct PassPlan {
  NetworkPlan network;
  Attached<TrackPlan> tracks;
  SequenceList sequences;
  int tile_rows = 0;
  bool stores_states = false;
  /// With a backward pass, each block has a gradient and sums of its own, and room for a tile's
  /// recurrent states after all but the last of its steps.
  float* gradients = nullptr;
  double* sums = nullptr;
  float* kept_states = nullptr;
};

/// A block takes its tiles in turn, and their sequences a step at a time. Shared memory holds one
/// step, so the way back computes each step again from the state that the way forward has kept.
template <class Job>
struct PassKernel {
  static constexpr int kThreads = kTileThreads;
  static_assert(Job::kFigures <= NetworkPlan::kMostFigures);

  HARL_PORTABLE void operator()(const Block& block) const {
    const SharedTile whole{block, pass.network, pass.tile_rows, pass.tile_rows};
    const auto sum_at = [&](int row, int figure) -> double& {
      return (&whole.at<double>(pass.network.sums, row))[figure];
    };
    whole.each_element(Job::kFigures, [&](int row, int figure) { sum_at(row, figure) = 0; });

    const int count = pass.sequences.count;
    for (int first = block.index * pass.tile_rows; first < count;
         first += block.count * pass.tile_rows) {
      take_tile({block, pass.network, pass.tile_rows, std::min(pass.tile_rows, count - first)},
                first);
    }

    block.each(Job::kFigures, [&](int figure) {
      double sum = 0;
      for (int row = 0; row < whole.rows; ++row) sum += sum_at(row, figure);
      pass.sums[block.index * Job::kFigures + figure] = sum;
    });
  }

  HARL_PORTABLE void take_tile(const SharedTile& tile, int first) const {
    constexpr bool kLearns = Job::kFigures > 0;
    const Block& block = tile.block;
    const std::span<const TrackPlan> tracks = block[pass.tracks];
    const int last = pass.sequences.longest - 1;
    const auto kept = [&](int step, int row) {
      const int64_t place = (int64_t{block.index} * last + step) * pass.tile_rows + row;
      return pass.kept_states + place * tile.state_width();
    };

    // Turns go up through the steps, and then down again. Without memory, going down is enough.
    for (int turn = kLearns && tile.state_width() == 0 ? last : 0;
         turn <= (kLearns ? 2 * last : last); ++turn) {
      const int step = turn <= last ? turn : 2 * last - turn;
      tile.load(tracks, [&](int row) { return pass.sequences.step(block, first + row, step); });
      if (step == 0) {
        tile.load_states(tracks);
      } else if (turn > last) {
        tile.each_state([&](int row, int i, float& value) { value = kept(step - 1, row)[i]; });
      }
      tile.forward();
      if (kLearns && turn < last) {
        tile.each_state([&](int row, int i, float value) { kept(step, row)[i] = value; });
        continue;
      }

      run_job(tile);
      if constexpr (kLearns) {
        float* own = pass.gradients + int64_t{block.index} * pass.network.parameter_count;
        const bool adds = turn > last || first != block.index * pass.tile_rows;
        TileGradient{tile, own, adds, step > 0, step < last}.backward();
      } else if (pass.stores_states) {
        tile.store_next_states(tracks);
      }
    }
  }

  HARL_PORTABLE void run_job(const SharedTile& tile) const {
    const NetworkPlan& plan = pass.network;
    tile.block.each(tile.rows, [&](int row) {
      const JobRow own{tile.row_at(row).step, tile.at(plan.outputs)[row],
                       tile.at(plan.d_outputs)[row], tile.at(plan.wide)[row],
                       &tile.at<double>(plan.sums, row)};
      for (int i = 0; i < plan.output_width; ++i) own.d_outputs[i] = 0;
      if (!own.step.padding) job(tile.block, own);
    });
  }

  PassPlan pass;
  Job job;
};

}  // namespace gpu

/// All of such a launch but its job, whose lists join the attachments.
struct GpuPass {
  /// Only a file of `harl_kernel_sources` may call it.
  template <class Job>
  void launch(const Job& job) {
    launch_blocks(queue, grid, gpu::PassKernel<Job>{plan, job}, std::move(attachments));
  }

  Queue queue;
  Grid grid;
  gpu::PassPlan plan;
  Attachments attachments;
};

}  // namespace harl
