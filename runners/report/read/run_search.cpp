// Finds run folders.
#include <algorithm>
#include <set>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "runners/report/read/run.hpp"

namespace harl::report {
namespace {

namespace fs = std::filesystem;

/// A config alone is no run: HARL keeps each of its tuned configs as a config.json. Nor is a log
/// alone, which may be any program's. What `harl export` writes looks like a run of HARL's
/// without a log.
bool is_run(const fs::path& folder) {
  const auto has = [&](const char* name) {
    std::error_code ignored;
    return fs::exists(folder / name, ignored);
  };
  const bool has_log = has("metrics.jsonl") || has("progress.txt");
  if (!has_log && has("export.json")) return false;
  return has("config.json") ? has_log || has("models") : has_log && has("models");
}

struct Search {
  /// `folder` is canonical, so links lead to each folder once.
  void visit(const fs::path& folder) {
    if (!visited.insert(folder).second) return;
    if (is_run(folder)) {
      found.insert(folder);
      return;
    }
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      std::error_code broken_link;
      const fs::path target = fs::canonical(entry->path(), broken_link);
      if (!broken_link && fs::is_directory(target, broken_link)) visit(target);
    }
    if (error) {
      unreadable.insert(text("The folder {} could not be searched: {}.",
                             in_quotes(folder.filename().string()), error.message()));
    }
  }

  std::set<fs::path> visited;
  std::set<fs::path> found;
  std::set<std::string> unreadable;
};

fs::path common_parent(const std::set<fs::path>& folders) {
  const fs::path first = folders.begin()->parent_path();
  const fs::path last = folders.rbegin()->parent_path();
  fs::path common;
  for (auto a = first.begin(), b = last.begin(); a != first.end() && b != last.end() && *a == *b;
       ++a, ++b) {
    common /= *a;
  }
  return common;
}

}  // namespace

std::vector<Run> find_runs(const std::vector<fs::path>& places, std::vector<std::string>& notes) {
  std::set<fs::path> folders;
  std::set<std::string> unreadable;
  for (const fs::path& place : places) {
    std::error_code error;
    const fs::path start = fs::canonical(place, error);
    if (error || !fs::is_directory(start, error)) {
      throw ConfigError(text("cannot search {} for runs: {}", in_quotes(place.string()),
                             error ? error.message() : "it is not a folder"));
    }
    Search search;
    search.visit(start);
    if (search.found.empty()) {
      throw ConfigError(
          text("{} holds no run: no folder in it has a config.json with logs or models, "
               "other than those of `harl export`",
               in_quotes(place.string())));
    }
    folders.merge(search.found);
    unreadable.merge(search.unreadable);
  }
  notes.insert(notes.end(), unreadable.begin(), unreadable.end());

  std::vector<Run> runs;
  if (folders.empty()) return runs;
  const fs::path parent = common_parent(folders);
  runs.reserve(folders.size());
  for (const fs::path& folder : folders) {
    runs.push_back({.folder = folder, .name = folder.lexically_relative(parent).string()});
  }
  return runs;
}

}  // namespace harl::report
