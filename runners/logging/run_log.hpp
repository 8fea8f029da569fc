#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <span>

#include "harl/core/system/files.hpp"
#include "harl/core/util/metrics.hpp"
#include "runners/logging/action_histograms.hpp"

namespace harl {

/// A run's metrics, in metrics.jsonl, progress.txt and TensorBoard's events.
class RunLog {
 public:
  /// The length of each file. A checkpoint holds them, so that a resumed run can take back the
  /// lines that it is about to write again.
  using Lengths = std::array<int64_t, 3>;

  RunLog(const std::filesystem::path& folder, const Lengths& kept);

  /// Only TensorBoard gets the histograms.
  void write(int64_t env_steps, double wall_seconds, const Metrics& metrics,
             std::span<const Histogram> histograms = {});
  /// Returns once every line is on the disk.
  Lengths sync();

 private:
  OutputFile metrics_;
  OutputFile progress_;
  OutputFile events_;
};

}  // namespace harl
