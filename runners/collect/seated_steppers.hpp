#pragma once

#include <memory>

#include "runners/collect/stepper.hpp"

namespace harl {

/// For a game of turns, or one with guests. Everyone acts on the host's arrays, through a
/// `Seating`. A rollout for training goes to its device once it is full.
std::unique_ptr<Stepper> make_seated_stepper(const StepperSetup& setup);

}  // namespace harl
