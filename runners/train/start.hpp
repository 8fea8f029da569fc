// Starting and resuming runs, for the command line and for runners/api.hpp alike. Each returns the
// run's summary, with its folder as `run_dir`. With several ranks, all call it, and all but the
// first get null.
#pragma once

#include <filesystem>
#include <optional>

#include "harl/core/config/settings.hpp"
#include "harl/core/system/ranks.hpp"

namespace harl {

class TrainingRun;

struct RunStart {
  /// It must be missing or empty. Without one, a new folder is made below `log_dir`.
  std::optional<std::filesystem::path> run_dir;
  /// Checks everything, writes nothing, and returns the resolved config in place of a summary.
  bool dry_run = false;
  /// Whether signals, once the run is set up, make it save and return as `interrupted`.
  bool catch_signals = false;
};

/// Refuses a run whose config could not be saved, and warns of what is doubtful in it.
void check_new_run(const TrainingRun& run);

Json start_run(const Settings& settings, const RunStart& start,
               const Ranks& ranks = Ranks::alone());

/// `changes` come after the folder's config, and may only be those that leave its learning alone.
Json resume_run(const std::filesystem::path& run_dir, const Settings& changes, bool catch_signals,
                const Ranks& ranks = Ranks::alone());

}  // namespace harl
