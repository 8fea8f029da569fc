// Jobs run alone or as a pack in a child, `harl sweep --worker NAME`, which reads its orders from
// standard input. They hold the settings that the sweep has checked, so files may change meanwhile,
// and code that only a run folder names is never run.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "harl/core/system/process.hpp"
#include "runners/sweep/standings.hpp"

namespace harl::sweep {

/// The words that start this program's command line again.
std::vector<std::string> this_program();

struct Assignment {
  Job job;
  /// How far it is to go.
  Horizon horizon;
};

/// A process that starts or resumes some jobs, all at once. It dies with the thread that made it.
/// SIGTERM has every job write a checkpoint and end.
class JobProcess {
 public:
  /// What a job of a pack tells as soon as it has ended, while the others go on.
  enum class Report : char { kNone, kReachedHorizon, kFellShort };

  /// Each job gets `cores` cores.
  JobProcess(const SweepFolder& folder, std::span<const Assignment> jobs, int cores);

  const Process& process() const { return process_; }
  Report report_of(size_t job) const;

 private:
  /// A Report for each job.
  Descriptor reports_;
  Process process_;
};

/// Why a job that ran alone has failed; empty if it has not.
std::string failure_of(const Process::Ending& ending, const std::filesystem::path& log);

/// What such a process does. Returns its exit status.
int work_on_job();

}  // namespace harl::sweep
