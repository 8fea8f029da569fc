#pragma once

#include <filesystem>
#include <vector>

#include "envs/vector_env.hpp"
#include "runners/render/clip_style.hpp"
#include "runners/setup/experiment.hpp"

namespace harl {
class Roster;
struct Guests;
}  // namespace harl

namespace harl::render {

/// What to film.
struct Shoot {
  ClipStyle style;
  int episodes = 1;
  bool deterministic = true;
  /// Whether a line on standard error tells how far it is.
  bool shows_progress = false;
  const Guests* guests = nullptr;
};

struct Clip {
  int width = 0;
  int height = 0;
  int64_t frames = 0;
  std::vector<Episode> episodes;
};

/// Draws one frame and writes nothing. If the environment has none, or this machine cannot draw it
/// or encode a clip, that is a ConfigError.
void require_filmable(const EnvironmentFactory& make, const ClipStyle& style);

/// Plays the episodes that `harl eval` would, one after another, and replaces `file` with their
/// clip. The environments are new ones from `make`. A signal to stop is a RunError.
Clip film(const Experiment& experiment, const Roster& roster, const EnvironmentFactory& make,
          const Shoot& shoot, const std::filesystem::path& file);

}  // namespace harl::render
