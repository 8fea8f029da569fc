#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harl/core/config/json.hpp"
#include "harl/core/util/archive.hpp"

namespace harl {

/// Which of a run folder's weights are meant.
struct WeightsAddress {
  /// Reads "RUN", "RUN@best", "RUN@STEP", or the path of a checkpoint or a snapshot. A folder whose
  /// own name has an '@' is taken as it is.
  static WeightsAddress parse(const std::string& typed);

  /// As a `models` folder has them. If they are not there, a ConfigError lists the steps that are.
  StoredArrays read() const;

  std::filesystem::path run;
  bool best = false;
  /// The environment steps after which a checkpoint or a snapshot was taken.
  std::optional<int64_t> step{};
};

/// A whole number of steps, as "20000" or "2e4".
std::optional<int64_t> to_step(const Json& value);

/// The steps of the snapshots in a run's pool, in increasing order, and where one of them is kept.
std::vector<int64_t> snapshot_steps(const std::filesystem::path& run);
std::filesystem::path snapshot_file(const std::filesystem::path& run, int64_t step);

}  // namespace harl
