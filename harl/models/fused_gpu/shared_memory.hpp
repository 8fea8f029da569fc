#pragma once

#include "harl/core/system/kernel.hpp"

namespace harl::gpu {

/// The most bytes of shared memory that a block can have. A simulated GPU has an A100's.
int shared_memory_of(const Queue& queue);

}  // namespace harl::gpu
