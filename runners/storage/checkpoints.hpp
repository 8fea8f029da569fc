#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harl/core/util/archive.hpp"

namespace harl {

// Checkpoints and a pool's snapshots are named by the environment steps that the run had made.
std::string file_of_step(int64_t env_steps);
std::optional<int64_t> step_of_file(const std::filesystem::path& file);
/// In increasing order.
std::vector<int64_t> steps_of_files(const std::filesystem::path& folder);

struct LoadedCheckpoint {
  std::filesystem::path file;
  StoredArrays state;
  /// A sentence on each newer checkpoint that could not be read.
  std::vector<std::string> damage;
};

/// A folder of files "step-<environment steps>.safetensors".
class Checkpoints {
 public:
  explicit Checkpoints(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Removes all but the newest `kept` only once the new one is on the disk.
  void save(int64_t env_steps, const StoredArrays& state, int kept) const;

  /// The newest that is whole, or nothing if none was ever written. If all are damaged, or one is
  /// of a later format, that is a ConfigError.
  std::optional<LoadedCheckpoint> load_newest() const;

 private:
  /// Newest first.
  std::vector<std::filesystem::path> files() const;

  std::filesystem::path folder_;
};

}  // namespace harl
