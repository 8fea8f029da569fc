#pragma once

#include <memory>

#include "harl/models/network.hpp"

namespace harl {

class CustomBase;

/// A network on LibTorch's operators and autograd. `base` is null for the standard layers, and
/// otherwise keeps its own weights in place of their part of `initial`.
std::unique_ptr<Network> make_torch_network(Architecture architecture,
                                            std::unique_ptr<CustomBase> base,
                                            const at::Tensor& initial, Compute& compute);

}  // namespace harl
