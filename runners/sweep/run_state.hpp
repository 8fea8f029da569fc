// How far a job has come. Its run folder is the only record.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "runners/sweep/sweep_folder.hpp"

namespace harl::sweep {

struct RunState {
  /// A run without a summary has not begun, is going on, or was killed.
  enum class Status { kNoSummary, kInterrupted, kFinished, kFailed };

  struct Point {
    int64_t steps;
    double seconds;
    double value;
  };

  Status status = Status::kNoSummary;
  int64_t steps = 0;
  double seconds = 0;
  /// Whether it was interrupted before it had logged the evaluation at `steps`.
  bool evaluation_is_due = false;
  std::string error;
  std::string weights_sha256;
  /// The objective's figure.
  std::vector<Point> curve;
  /// What is wrong with the log, as sentences; empty if it is whole.
  std::string log_fault;
};

/// By the job's name.
using RunStates = std::map<std::string, RunState>;

RunState read_run_state(const SweepFolder& folder, const Job& job);
RunStates read_run_states(const SweepFolder& folder, const std::vector<Job>& jobs);

/// The whole lines near the end of a file that may be missing or growing, last first.
std::vector<std::string> last_lines(const std::filesystem::path& file);

/// The steps on the newest line of the run's log, or 0.
int64_t logged_steps(const std::filesystem::path& run);

}  // namespace harl::sweep
