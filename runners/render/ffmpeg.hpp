#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <sys/types.h>

#include "envs/python/shared_memory.hpp"

namespace harl::render {

using python::Descriptor;

/// The program that the variable HARL_FFMPEG names; else the one that the build found; else the
/// one on PATH. If there is none, that is a ConfigError.
std::string find_ffmpeg();

/// One run of ffmpeg. It is handed open files and never a path, so it cannot mistake a name for a
/// flag, a protocol or a pattern. Every failure is a RunError with ffmpeg's own words.
class Ffmpeg {
 public:
  /// Among the arguments, "/dev/fd/3" is the first of `files`, and so on.
  Ffmpeg(const std::vector<std::string>& arguments, const std::vector<const Descriptor*>& files);
  /// Kills it unless it has finished.
  ~Ffmpeg();
  Ffmpeg(const Ffmpeg&) = delete;
  Ffmpeg& operator=(const Ffmpeg&) = delete;

  /// To its standard input.
  void write(std::string_view bytes);
  /// Ends its input, and waits for it.
  void finish();

 private:
  int wait();

  Descriptor input_;
  /// Unlike a pipe, it never fills.
  python::SharedMemory messages_;
  pid_t id_ = 0;
};

/// Everything in an open file.
std::string content_of(int descriptor);

}  // namespace harl::render
