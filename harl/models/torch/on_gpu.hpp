// Networks on rollouts that are kept on the GPU. Nothing here makes the host wait.
#pragma once

#include "harl/device/rows.hpp"
#include "harl/models/network.hpp"
#include "harl/models/torch/standard_module.hpp"

namespace harl {

/// The input at some steps, from the state before each of the first `sequences`. `networks` has
/// one for all the tracks, or one for each, all of one shape.
ModuleInput gather_input(std::span<const Network* const> networks, std::span<const Track> tracks,
                         const gpu::Rows& rows, int sequences);

/// Gets a tile's steps, on the host and on the GPU, and its outputs.
using TensorSink = FunctionRef<void(std::span<const Step>, const gpu::Rows&, const at::Tensor&)>;

/// `Network::forward`, on the mirrors. The same batch is always cut into the same tiles.
void forward_on_gpu(const Network& network, const Batch& batch, bool store_states, TensorSink sink);

/// The moments of the rows of [rows, width] floats, leaving out those where `weights`, [rows, 1]
/// if defined, is 0. With several ranks they are those of all, and the host waits.
struct TensorMoments {
  TensorMoments(const at::Tensor& values, const at::Tensor& weights, const Ranks& ranks);

  /// 0 without rows.
  at::Tensor mean() const;
  at::Tensor variance() const;
  /// All three in a row, as `RunningMoments::merge` takes them.
  at::Tensor joined() const;

  /// Doubles: [1], [width] and [width].
  at::Tensor count;
  at::Tensor sums;
  at::Tensor squared_deviations;
};

}  // namespace harl
