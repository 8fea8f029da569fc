// A job runs in a process of its own, `harl sweep --worker NAME`, which reads its orders from
// standard input. They hold the settings that the sweep has checked, so files may change meanwhile,
// and code that only a run folder names is never run.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include <sys/types.h>

#include "runners/sweep/standings.hpp"

namespace harl::sweep {

std::filesystem::path this_program();

/// The kernel kills it when the thread that started it ends, however that happens.
class JobProcess {
 public:
  /// Starts or resumes the job on `cores` cores, to go as far as `horizon`.
  JobProcess(const SweepFolder& folder, const Job& job, const Horizon& horizon, int cores);
  /// Kills it if it still runs.
  ~JobProcess();
  JobProcess(const JobProcess&) = delete;
  JobProcess& operator=(const JobProcess&) = delete;

  /// Asks it to write a checkpoint and end.
  void interrupt() const;
  /// Nothing while it runs. Then, once, why it failed, or an empty text.
  std::optional<std::string> poll();

 private:
  std::filesystem::path log_;
  pid_t id_ = 0;
};

/// What that process does. Returns its exit status.
int work_on_job();

}  // namespace harl::sweep
