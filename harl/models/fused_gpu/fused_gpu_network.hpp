#pragma once

#include <memory>
#include <optional>
#include <span>

#include "harl/models/fused_gpu/acting.hpp"
#include "harl/models/stochastic_policy.hpp"

namespace harl {

/// The standard network, without images, on a GPU. If a tile of it fits in shared memory, it is
/// fused wherever a loss or a readout has a kernel. The rest is left to LibTorch.
std::unique_ptr<Network> make_gpu_network(const Architecture& architecture,
                                          const at::Tensor& initial, Compute& compute);

/// For these policies, each acting for its agent. Nothing unless all of them are fused.
std::optional<GpuActors> fuse_actors(std::span<const StochasticPolicy* const> policies,
                                     std::span<ActorBuffer* const> agents);

}  // namespace harl
