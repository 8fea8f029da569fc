#pragma once

#include <string>
#include <vector>

#include "runners/report/read/study.hpp"

namespace harl::report {

struct Clip {
  int task;
  std::string caption;
  bool is_gif;
  /// A `data:` address that holds the file.
  std::string address;
};

/// Bytes that are neither a GIF nor an MP4 file are a ConfigError.
Clip embedded_clip(int task, const std::string& caption, const std::string& bytes);

/// At most one for each task and method, from the run with the median score among those that have
/// one. What goes wrong is added to `notes`.
std::vector<Clip> gather_clips(const Study& study, std::vector<std::string>& notes);

}  // namespace harl::report
