#pragma once

#include <memory>

#include "harl/models/network.hpp"

namespace harl {

/// The standard network, without images, on hand-written CPU kernels. Its weights start at zero.
std::unique_ptr<Network> make_fused_network(const Config& config, Architecture architecture,
                                            Compute& compute);

}  // namespace harl
