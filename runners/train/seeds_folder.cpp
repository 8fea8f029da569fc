#include "runners/train/seeds_folder.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "harl/core/system/files.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "runners/setup/code_consent.hpp"
#include "runners/train/seed_list.hpp"

namespace harl {
namespace {

namespace fs = std::filesystem;

constexpr int kSeedsVersion = 1;
constexpr std::string_view kFile = "seeds.json";
constexpr std::string_view kPartialFile = "seeds.json.partial";

bool was_killed_in_first_write(const fs::path& path) {
  std::error_code missing;
  if (!fs::exists(path / kPartialFile, missing)) return false;
  return std::ranges::all_of(fs::directory_iterator(path, missing), [](const fs::path& entry) {
    return entry.filename() == kPartialFile || entry.filename() == ".lock";
  });
}

}  // namespace

Json seeds_document(std::span<const int64_t> seeds, const Json& config) {
  return {{"format_version", kSeedsVersion},
          {"seeds", std::vector(seeds.begin(), seeds.end())},
          {"config", config}};
}

void check_can_create_seeds_folder(const fs::path& path) {
  if (!was_killed_in_first_write(path)) RunFolder::check_can_create(path);
}

RunFolder create_seeds_folder(const fs::path& path) {
  std::error_code stays;
  if (was_killed_in_first_write(path)) fs::remove(path / kPartialFile, stays);
  return RunFolder::create(path);
}

void write_seeds(const RunFolder& folder, const Json& document) {
  approve_code(settings_from_json(document.at("config"), "the run's config"));
  write_file_atomically(folder.path() / kFile, json_text(document, 2) + "\n");
}

bool is_seeds_folder(const fs::path& path) {
  std::error_code missing;
  return fs::exists(path / kFile, missing) && !fs::exists(path / "config.json", missing);
}

SavedSeeds read_seeds(const fs::path& folder) {
  const std::string origin = in_quotes((folder / kFile).string());
  const auto refusal = [&](std::string_view reason) {
    return ConfigError(text("{} {}; each seed's own folder can still be resumed", origin, reason));
  };
  const Json document = read_json(folder / kFile);
  if (!document.is_object() || document.value("format_version", Json()) != kSeedsVersion) {
    throw refusal(text("does not have format_version {}", kSeedsVersion));
  }
  const Json list = document.value("seeds", Json());
  if (!list.is_array()) throw refusal("has no list of seeds");
  std::vector<std::string> words;
  for (const Json& seed : list) words.push_back(json_text(seed));

  SavedSeeds saved;
  try {
    saved = {parse_seeds(join(words, ",")),
             settings_from_json(document.value("config", Json()), origin)};
  } catch (const ConfigError& error) {
    throw refusal(text("is damaged ({})", error.what()));
  }
  // Any other config would count as the user's own, whose code runs without consent.
  if (!is_saved_config(saved.settings)) throw refusal("has no config that a run has saved");
  return saved;
}

fs::path folder_of_seed(const fs::path& folder, int64_t seed) {
  return folder / text("seed-{:05}", seed);
}

}  // namespace harl
