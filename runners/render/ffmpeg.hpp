#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harl/core/system/process.hpp"

namespace harl::render {

/// The program that the variable HARL_FFMPEG names; else the one that the build found; else the
/// one on PATH. If there is none, that is a ConfigError.
std::string find_ffmpeg();

/// One run of ffmpeg. It is handed open files and never a path, so it cannot mistake a name for a
/// flag, a protocol or a pattern. Every failure is a RunError with ffmpeg's own words. It is
/// killed unless it has finished.
class Ffmpeg {
 public:
  /// Among the arguments, "/dev/fd/3" is the first of `files`, and so on.
  Ffmpeg(const std::vector<std::string>& arguments, const std::vector<const Descriptor*>& files);

  /// To its standard input.
  void write(std::string_view bytes);
  /// Ends its input, and waits for it.
  void finish();

 private:
  Descriptor input_;
  /// Unlike a pipe, it never fills.
  Descriptor messages_ = file_in_memory("start ffmpeg");
  std::optional<Process> process_;
};

/// Everything in an open file.
std::string content_of(int descriptor);

}  // namespace harl::render
