// Small runs that are made on the GPU and on the CPU, to see whether the two agree.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runners/train/trainer.hpp"

namespace harl {

/// A run without evaluation on that device, which is not checked first. `flags` are options, as
/// "algo=happo lr=0.01", of which a later one overrides an earlier one.
Trainer trial_run(const std::string& flags, bool on_gpu);

/// The seeds from 1 to `count` of one, on the GPU.
std::vector<Trainer> trial_seeds(const std::string& flags, int count);

/// Takes runs on the GPU through some iterations in one `LaunchGroup`, and returns the launches.
int64_t iterate_together(std::span<Trainer> runs, int iterations);

/// How one update on the GPU differs from the CPU's, after a rollout on each.
struct Disagreement {
  /// On the simulated GPU, rounding leaves under a hundredth of it.
  static constexpr double kTolerance = 5e-3;

  bool is_rounding(double tolerance = kTolerance) const {
    return weights <= tolerance && metrics <= tolerance;
  }

  /// The largest, over the networks, of the difference's norm over that of the CPU's step.
  double weights = 0;
  /// The largest difference of a metric, over the larger of 1 and the CPU's value.
  double metrics = 0;
};

/// `flags` change a small run of HAPPO on spread.
Disagreement try_update(const std::string& flags);

/// Whether that many seeds, sharing their launches, end with the weights that each has alone.
bool try_seeds(const std::string& flags, int count, int iterations);

/// Empty if the GPU has made the CPU's updates, and otherwise how it has not. It is tried once in a
/// process. A GPU that is full or busy has no verdict yet, and its error is thrown.
const std::string& fault_of_gpu();

}  // namespace harl
