#pragma once

#include <string>
#include <vector>

namespace harl::sweep {

/// A script for `sbatch`: an array of `shards` tasks, each of which runs `command` with its own
/// `--shard` in the current folder. `name` must be a safe name.
std::string slurm_script(const std::string& name, const std::vector<std::string>& command,
                         int shards, int cores);

}  // namespace harl::sweep
