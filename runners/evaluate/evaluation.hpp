#pragma once

#include <filesystem>

#include "harl/core/config/settings.hpp"
#include "harl/core/util/archive.hpp"

namespace harl {

struct EvaluationMode {
  bool best = false;
  /// Whatever the run's `eval_actions` says.
  bool sampled = false;
};

/// Plays `eval_episodes` new episodes with a run's weights, and returns each metric's mean,
/// standard deviation and interval. `overrides` come after the folder's config. `steps`, if given,
/// gets every step of the episodes.
Json evaluate_run(const std::filesystem::path& run_dir, const Settings& overrides,
                  EvaluationMode mode, StoredArrays* steps = nullptr);

}  // namespace harl
