#include "runners/report/draw/clips.hpp"

#include <algorithm>

#include <openssl/evp.h>

#include "harl/core/system/files.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "runners/logging/console.hpp"
#include "runners/report/write/escape.hpp"
#include "runners/train/interrupts.hpp"

namespace harl::report {
namespace {

namespace fs = std::filesystem;

/// Browsers and mail servers struggle with a page beyond this.
constexpr size_t kMostClipBytes = 40'000'000;

struct SavedClip {
  double steps = -1;
  fs::path file;
};

SavedClip newest_clip(const Run& run) {
  SavedClip newest;
  std::error_code ignored;
  // A link could put any of the user's own videos in a page that is then passed on.
  if (fs::is_symlink(run.folder / "clips", ignored)) return newest;
  for (const auto& entry : fs::directory_iterator(run.folder / "clips", ignored)) {
    const fs::path& file = entry.path();
    const std::string stem = file.stem().string();
    if (!stem.starts_with("step-") || (file.extension() != ".mp4" && file.extension() != ".gif") ||
        !fs::is_regular_file(entry.symlink_status(ignored))) {
      continue;
    }
    const double steps = parse_number(stem.substr(5)).value_or(-1);
    if (steps < 0 || !(steps < 1e18)) continue;
    if (steps > newest.steps || (steps == newest.steps && file > newest.file))
      newest = {steps, file};
  }
  return newest;
}

/// Null if no run is `suitable`. Of two in the middle it takes the lower.
const Run* median_run(const Group& group, const auto& suitable) {
  std::vector<const Run*> runs;
  for (const Run& run : group.runs) {
    if (suitable(run)) runs.push_back(&run);
  }
  std::ranges::stable_sort(runs, {}, [](const Run* run) { return run->score; });
  return runs.empty() ? nullptr : runs[(runs.size() - 1) / 2];
}

}  // namespace

Clip embedded_clip(int task, const std::string& caption, const std::string& bytes) {
  const bool is_gif = bytes.starts_with("GIF8");
  if (!is_gif && (bytes.size() < 8 || bytes.substr(4, 4) != "ftyp")) {
    throw ConfigError("it is neither a GIF nor an MP4 file");
  }
  std::string digits((bytes.size() + 2) / 3 * 4 + 1, '\0');
  digits.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(digits.data()),
                                reinterpret_cast<const unsigned char*>(bytes.data()),
                                static_cast<int>(bytes.size())));
  return {task, caption, is_gif,
          text("data:{};base64,{}", is_gif ? "image/gif" : "video/mp4", digits)};
}

std::vector<Clip> gather_clips(const Study& study, std::vector<std::string>& notes) {
  std::vector<Clip> clips;
  std::vector<std::string> crowded_out;
  size_t total = 0;
  const Request& request = study.request;
  const auto has_clip = [&](const Run& run) {
    if (!request.render) return newest_clip(run).steps >= 0;
    return run.score_is_fresh || request.episodes == 0;
  };
  for (const Group& group : study.groups) {
    const Run* run = median_run(group, has_clip);
    if (run == nullptr) continue;
    try {
      const SavedClip saved = newest_clip(*run);
      if (request.render) log_info("filming " + in_quotes(run->name));
      const std::string bytes =
          request.render ? film_run(*run, request) : read_file(saved.file, kMostClipBytes);
      if (total + bytes.size() > kMostClipBytes) {
        crowded_out.push_back(study.label(group));
        continue;
      }
      const std::string when =
          request.render ? "latest weights" : text("after {:.0f} steps", saved.steps);
      clips.push_back(embedded_clip(
          group.task, text("{}, seed {}, {}", study.methods[group.method].label, run->seed, when),
          bytes));
      total += bytes.size();
    } catch (const std::exception& error) {
      give_up_if_interrupted();
      if (request.is_to_blame_for(error)) throw;
      notes.push_back(text("The clip of {} is left out: {}.", run->name, run->describe(error)));
    }
  }
  if (!crowded_out.empty()) {
    notes.push_back(text("A page holds {} MB of clips, which leaves no room for those of {}.",
                         kMostClipBytes / 1'000'000, some_of(crowded_out)));
  }
  return clips;
}

}  // namespace harl::report
