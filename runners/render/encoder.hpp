#pragma once

#include <filesystem>
#include <string_view>

#include "runners/render/clip_style.hpp"
#include "runners/render/ffmpeg.hpp"
#include "runners/render/painter.hpp"

namespace harl::render {

/// Makes a GIF, or an MP4 that browsers play, of a `Painter`'s pictures. Until `finish` it works in
/// files without a name, so a failure or a kill leaves nothing behind and an older clip untouched.
class Encoder {
 public:
  Encoder(std::filesystem::path file, Format format, Size size, int fps);

  void add(std::string_view pixels) { first_pass_.write(pixels); }
  void finish();

 private:
  std::filesystem::path file_;
  Format format_;
  /// The MP4, or a GIF's frames without loss.
  Descriptor video_;
  Descriptor palette_;
  Ffmpeg first_pass_;
};

}  // namespace harl::render
