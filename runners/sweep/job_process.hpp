// A job runs in a process of its own, `harl sweep --worker NAME`, which reads its orders from
// standard input. They hold the settings that the sweep has checked, so files may change meanwhile,
// and code that only a run folder names is never run.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harl/core/system/process.hpp"
#include "runners/sweep/standings.hpp"

namespace harl::sweep {

/// The words that start this program's command line again.
std::vector<std::string> this_program();

/// Starts or resumes the job on `cores` cores, to go as far as `horizon`. It dies with the calling
/// thread. SIGTERM has it write a checkpoint and end.
Process start_job(const SweepFolder& folder, const Job& job, const Horizon& horizon, int cores);
/// Why a job has failed; empty if it has not.
std::string failure_of(const Process::Ending& ending, const std::filesystem::path& log);

/// What that process does. Returns its exit status.
int work_on_job();

}  // namespace harl::sweep
