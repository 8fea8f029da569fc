#pragma once

#include <filesystem>

#include "harl/core/archive.hpp"
#include "harl/core/settings.hpp"

namespace harl {

struct EvaluationMode {
  bool best = false;
  bool sampled = false;
};

/// Plays `eval_episodes` new episodes with a run's weights, and returns each figure's mean,
/// standard deviation and interval. `overrides` come after the folder's config. `steps`, if given,
/// gets every step of the episodes.
Json evaluate_run(const std::filesystem::path& run_dir, const Settings& overrides,
                  EvaluationMode mode, StoredArrays* steps = nullptr);

}  // namespace harl
