#pragma once

#include <string>
#include <vector>

#include <ATen/core/Tensor.h>

#include "harl/core/util/random.hpp"
#include "harl/models/architecture.hpp"

namespace harl {

/// What `initialization_method` can name.
std::vector<std::string> initialization_methods();

/// A flat tensor on the CPU, with the distributions of `torch.nn.init` but our own random stream.
at::Tensor initial_weights(const Architecture& architecture, RandomStream& random);

}  // namespace harl
