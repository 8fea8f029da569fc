#include "runners/sweep/slurm.hpp"

#include <filesystem>

#include "harl/core/util/text.hpp"

namespace harl::sweep {
namespace {

std::string shell_word(const std::string& word) {
  return "'" + join(split(word, '\''), R"('\'')") + "'";
}

}  // namespace

std::string slurm_script(const std::string& name, const std::vector<std::string>& command,
                         int shards, int cores) {
  std::string words;
  for (const std::string& word : command) words += shell_word(word) + " \\\n  ";
  return text(R"(#!/bin/bash
#SBATCH --job-name=harl-{0}
#SBATCH --array=1-{1}
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task={2}
#SBATCH --requeue
#SBATCH --signal=B:TERM@120
# Flags of sbatch override these lines; give it your --time, --mem and --partition.
# The jobs save two minutes before the time limit. Submit it again to finish what is missing.
set -euo pipefail
cd {3}
export HARL_CORES="${{SLURM_CPUS_PER_TASK:-{2}}}"
exec {4}--shard "${{SLURM_ARRAY_TASK_ID:?submit this script with sbatch}}/{1}")",
              name, shards, cores, shell_word(std::filesystem::current_path()), words);
}

}  // namespace harl::sweep
