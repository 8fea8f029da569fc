#pragma once

#include <vector>

#include "runners/sweep/run_state.hpp"

namespace harl::sweep {

struct Outcome {
  /// Of the jobs that were given.
  RunStates states;
  int failures = 0;
};

/// Runs what is missing of `jobs`, which `folder` has claimed, `slots` at a time. A job that fails
/// is left until the next call. After a signal, it waits for the jobs' checkpoints and returns.
Outcome run_jobs(const Sweep& sweep, const SweepFolder& folder, const std::vector<Job>& jobs,
                 int slots);

}  // namespace harl::sweep
