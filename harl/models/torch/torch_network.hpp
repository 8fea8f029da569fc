#pragma once

#include <memory>

#include "harl/models/network.hpp"

namespace harl {

/// The standard network on LibTorch's operators and autograd. Its weights start at zero.
std::unique_ptr<Network> make_torch_network(Architecture architecture, Compute& compute);

}  // namespace harl
