#pragma once

#include <filesystem>
#include <vector>

#include "harl/core/config/versions.hpp"
#include "harl/core/system/process.hpp"
#include "harl/core/util/function_ref.hpp"
#include "runners/sweep/sweep.hpp"

namespace harl::sweep {

/// The folder that a sweep writes to. Sweeps may share it while they have no job in common.
class SweepFolder {
 public:
  /// Writes nothing. A path that is not missing, empty or a sweep's folder is a ConfigError.
  explicit SweepFolder(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path run_of(const Job& job) const { return path_ / "runs" / job.name(); }
  std::filesystem::path log_of(const Job& job) const {
    return path_ / "logs" / (job.name() + ".log");
  }

  /// A folder keeps the defaults that it was begun with, so that the runs that are added are like
  /// those that it has. Call this before the variants are checked.
  void impose_rules(Sweep& sweep) const;

  /// Refuses runs that were trained with other options than their jobs now have, and warns of runs
  /// that belong to no job.
  void check_earlier_runs(const Sweep& sweep) const;

  /// Makes the folder, notes the tasks' names, and locks the jobs. One that another sweep holds is
  /// a ConfigError.
  void claim(const Sweep& sweep, const std::vector<Job>& jobs);
  /// The claims last until every process that has this descriptor has ended.
  int claims() const { return locks_.get(); }
  /// Calls `write` while no other sweep is writing the files that all share.
  void exclusively(FunctionRef<void()> write) const;

 private:
  void write_marker(const Sweep& sweep) const;

  std::filesystem::path path_;
  /// The format version of configs whose defaults its jobs have.
  int config_version_ = kConfigVersion;
  Descriptor locks_;
};

/// The `name` that a sweep file gave the task of this run. Empty if it gave none, or if the run is
/// in no sweep's folder.
std::string task_name_in_sweep(const std::filesystem::path& run);

}  // namespace harl::sweep
