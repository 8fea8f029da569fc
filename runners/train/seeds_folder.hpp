// The folder of `--seeds`. It has a run folder for each seed, and before any of those `seeds.json`,
// from which a seed that was killed before it had a config of its own can start.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "harl/core/config/settings.hpp"
#include "runners/storage/run_folder.hpp"

namespace harl {

/// The content of `seeds.json`. `config` is the resolved one of any of the seeds.
Json seeds_document(std::span<const int64_t> seeds, const Json& config);

/// As those of RunFolder, but what a killed `write_seeds` has left does not count.
void check_can_create_seeds_folder(const std::filesystem::path& path);
RunFolder create_seeds_folder(const std::filesystem::path& path);
void write_seeds(const RunFolder& folder, const Json& document);

bool is_seeds_folder(const std::filesystem::path& path);

struct SavedSeeds {
  std::vector<int64_t> seeds;
  Settings settings;
};

/// Any fault is a ConfigError.
SavedSeeds read_seeds(const std::filesystem::path& folder);

std::filesystem::path folder_of_seed(const std::filesystem::path& folder, int64_t seed);

}  // namespace harl
