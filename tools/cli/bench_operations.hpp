#pragma once

#include "runners/train/trainer_state.hpp"

namespace harl::cli {

/// The operations in the matrix products that an environment step needs, with so many epochs for
/// all networks. A run whose algorithm makes other passes than HAPPO or MAT is a ConfigError.
double operations_per_step(TrainerState& run, int epochs);

}  // namespace harl::cli
