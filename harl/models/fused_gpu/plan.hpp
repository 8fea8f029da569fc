// The standard network as a GPU's kernels see it: where each layer's parameters are among the
// weights, and where a tile's activations are in a block's shared memory.
#pragma once

#include <array>
#include <optional>

#include "harl/kernels/layer_norm.hpp"
#include "harl/models/encoding.hpp"
#include "harl/models/fused_gpu/block_product.hpp"

namespace harl {
struct Architecture;
}  // namespace harl

namespace harl::gpu {

/// The threads of a block that computes a tile.
inline constexpr int kTileThreads = 256;

/// A matrix in shared memory. With room for r rows in a tile, it begins r * offset floats in.
struct Region {
  int offset = 0;
  int stride = 0;
};

/// Parameters are given by their offsets. A constant output has no weights (-1).
struct LinearPlan {
  int weights = -1;
  int bias = 0;
  int inputs = 0;
  int outputs = 0;
};

/// An activation and then LayerNorm. An input that is not normalised has no scale (-1).
struct NormPlan {
  int scale = -1;
  int shift = 0;
  int width = 0;
  Activation activation = Activation::kNone;
  /// What is activated. It is `normalized` itself unless the backward pass needs it.
  Region input{};
  /// Before the scale and the shift.
  Region normalized{};
  /// A `RowMoments` for each row.
  Region moments{};
};

/// Gates are in PyTorch's order: reset, update, candidate.
struct GruPlan {
  LinearPlan input;
  LinearPlan recurrent;
  Region input_gates;
  Region hidden_gates;
  Region previous;
  Region hidden;
  /// The gradient that goes back to the step before.
  Region carried;
};

struct NetworkPlan {
  static constexpr int kMostHidden = 8;
  static constexpr int kMostGrus = 4;
  static constexpr int kMostOutputBlocks = 16;
  /// The doubles that a job may add to for each row.
  static constexpr int kMostFigures = 6;

  /// Nothing if the network has more layers than that, or a block has no room for eight rows.
  static std::optional<NetworkPlan> of(const Architecture& architecture, int shared_bytes);

  int shared_bytes(int rows) const { return rows * row_floats * static_cast<int>(sizeof(float)); }

  const float* weights = nullptr;
  int parameter_count = 0;
  /// Of every product but the output layer's, and of that.
  Rounding rounding = Rounding::kNone;
  Rounding output_rounding = Rounding::kNone;

  int observed = 0;
  int hidden_count = 0;
  int gru_count = 0;
  int output_block_count = 0;
  int output_width = 0;
  /// Hidden layer l takes norm l to norm l + 1.
  std::array<LinearPlan, kMostHidden> hidden;
  std::array<NormPlan, kMostHidden + 1> norms;
  std::array<GruPlan, kMostGrus> grus;
  NormPlan gru_norm;
  std::array<LinearPlan, kMostOutputBlocks> output_blocks;

  /// A `TileRow` for each row, and its sums.
  Region steps;
  Region sums;
  Region outputs;
  Region d_outputs;
  /// What a linear layer reads, and then its gradient. Between the forward and the backward pass it
  /// is the job's, with room for a distribution and twice its log-probabilities.
  Region wide;
  /// The gradient of what a linear layer writes.
  Region slopes;
  int row_floats = 0;
  /// The most rows of a tile; a multiple of 8.
  int most_rows = 0;
};

/// A `Track` in device memory.
struct TrackPlan {
  EncodedTrack input;
  int envs;
  /// Null if no step begins an episode.
  const float* masks;
  float* states;
  int state_steps;
};

}  // namespace harl::gpu
