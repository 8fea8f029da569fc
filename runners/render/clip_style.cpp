#include "runners/render/clip_style.hpp"

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "runners/render/render_options.hpp"

namespace harl::render {
namespace {

/// A GIF counts hundredths of a second, and browsers slow down any frame of less than two.
constexpr int kFastestGif = 50;

}  // namespace

ClipStyle::ClipStyle(const Config& config)
    : format(config[kClipFormat] == "gif" ? Format::kGif : Format::kMp4),
      fps(config[kClipFps]),
      speed(config[kClipSpeed]) {
  const std::vector<int> sides = config[kClipSize];
  if (sides.empty() || sides.size() > 2) {
    throw ConfigError(text("the clip's size is {}; it must be a width, or a width and a height",
                           list_text(sides)));
  }
  width = sides[0];
  if (sides.size() == 2) height = sides[1];
  if (format == Format::kMp4 && (width % 2 != 0 || height.value_or(0) % 2 != 0)) {
    throw ConfigError(text("the clip's size is {}; an MP4's sides must be even", list_text(sides)));
  }
  if (format == Format::kGif && fps > kFastestGif) {
    throw ConfigError(
        text("the clip has {} frames a second; a GIF can have at most {}", fps, kFastestGif));
  }
}

}  // namespace harl::render
