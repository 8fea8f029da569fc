// The clips that `save_clips` asks for.
#pragma once

#include <cstdint>
#include <filesystem>

namespace harl {
class Experiment;
class Roster;
}  // namespace harl

namespace harl::render {

/// If the run is to save clips and cannot, that is a ConfigError.
void check_training_clips(const Experiment& experiment);

/// If the run saves clips, writes `clips/step-<env_steps>` in its folder. It uses none of the run's
/// environments or random streams, and a failure is only a warning.
void save_training_clip(const Experiment& experiment, const Roster& roster,
                        const std::filesystem::path& run, int64_t env_steps);

}  // namespace harl::render
