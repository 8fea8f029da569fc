// Which device a run takes. It is never decided by timing, so a seed decides a run on any day.
#pragma once

#include <filesystem>

#include "harl/device/compute.hpp"
#include "runners/setup/experiment.hpp"

namespace harl {

/// The one that the config demands. Left to choose, it is the one that the run in `resumed` has
/// trained on, or for a new run a GPU if its sizes pay for one. A GPU that fails its check gives
/// way to the CPU, unless it is demanded or the run has trained on one: that is a ConfigError.
DeviceChoice device_to_train_on(const Experiment& experiment,
                                const std::filesystem::path& resumed = {});

/// The same for evaluating and rendering, by the sizes of an evaluation.
DeviceChoice device_to_play_on(const Experiment& experiment);

/// Leaves in a run's folder what a resume needs to keep its device.
void note_device(const Compute& compute, const std::filesystem::path& run_dir);

}  // namespace harl
