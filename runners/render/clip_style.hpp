#pragma once

#include <optional>
#include <string>

#include "harl/core/config/config.hpp"

namespace harl::render {

enum class Format { kMp4, kGif };

/// How a clip looks, as the options `clip_...` say.
struct ClipStyle {
  /// What the format cannot hold is a ConfigError.
  explicit ClipStyle(const Config& config);

  /// With its dot.
  std::string extension() const { return format == Format::kMp4 ? ".mp4" : ".gif"; }

  Format format;
  int width;
  /// Without one, the scene's proportions decide.
  std::optional<int> height;
  int fps;
  double speed;
};

}  // namespace harl::render
