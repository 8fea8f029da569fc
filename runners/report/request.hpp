#pragma once

#include <exception>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harl/core/config/settings.hpp"

namespace harl::report {

/// What the shading around a learning curve shows.
enum class Band { kInterval, kDeviation, kRange };

/// Of each figure's file, in inches. There is a height only with a width.
struct FigureSize {
  std::optional<double> width;
  std::optional<double> height;
};

/// What a user asks of a report.
struct Request {
  /// Whether the error is about one of the overrides, and so is no fault of a run's.
  bool is_to_blame_for(const std::exception& error) const {
    return !overrides.empty() && std::string_view(error.what()).starts_with(overrides[0].origin);
  }

  /// Run folders, or folders to search for them.
  std::vector<std::filesystem::path> places;
  std::filesystem::path page;
  std::string title = "Results";
  /// A figure of an evaluation, such as "return" or "win_rate".
  std::string metric = "return";
  /// For each final score. With none, the last logged evaluation is the score.
  int episodes = 100;
  Band band = Band::kInterval;
  /// Options that tell methods apart, beyond those that change what is learnt.
  std::vector<std::string> group_by;
  /// What to call tasks and methods, by the labels that they would have had.
  std::map<std::string, std::string> labels;
  bool include_unfinished = false;
  /// Whether to film new clips instead of taking those that training saved.
  bool render = false;
  /// They come after each run's config when its weights play.
  Settings overrides;
  /// Whether fresh episodes sample their actions. By default each task's runs decide.
  std::optional<bool> sampled;
  /// A logged metric to draw in place of `metric`, such as "critic/value_loss".
  std::string curve;
  /// The points that each seed's curve is averaged over, in figures.
  int smoothing = 1;
  /// Of figures: "svg", "pdf" or "png". By default, all that the build can write.
  std::vector<std::string> formats;
  FigureSize figure_size;
  /// Whether a task has the name that its sweep file gives it.
  bool names_from_sweeps = true;
  /// Whether each task's runs also play a match, of `episodes` for each pair and seat.
  bool match = false;
};

/// Writes the page and the folder beside it. Runs that are faulty are told of on the page; a bad
/// request, or one without any usable run, is a ConfigError.
void write_report(const Request& request);

}  // namespace harl::report
