#include "runners/ranks/world.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "runners/logging/console.hpp"
#include "runners/ranks/mpi_ranks.hpp"

namespace harl {
namespace {

constexpr std::string_view kAdvice = "For separate runs, set HARL_MPI=0";

/// An error that every rank has, after which they can still part in order.
class CommonError : public ConfigError {
 public:
  using ConfigError::ConfigError;
};

/// The number of processes that Open MPI's, MPICH's or Slurm's launcher says it has started.
int launched_processes() {
  const char* choice = std::getenv("HARL_MPI");
  if (choice != nullptr && std::string_view(choice) == "0") return 1;
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* count = std::getenv(name))
      return static_cast<int>(std::strtol(count, nullptr, 10));
  }
  return 1;
}

}  // namespace

int with_ranks(FunctionRef<int(const Ranks&)> work) {
  const int processes = launched_processes();
  if (processes <= 1) return work(Ranks::alone());
  const std::unique_ptr<MpiRanks> ranks = start_mpi();
  if (ranks->size() != processes) {
    throw ConfigError(text(
        "{} processes were launched, but MPI joins {}; use the mpirun of the MPI that harl was "
        "built with, or srun --mpi=pmix. {}",
        processes, ranks->size(), kAdvice));
  }
  if (ranks->rank() != 0) silence_information();
  try {
    const int status = work(*ranks);
    ranks->sum(0);  // A launcher may kill the others once one has left with a failure.
    return status;
  } catch (const CommonError&) {
    if (ranks->rank() == 0) throw;
    return 0;
  } catch (const std::exception& error) {
    // If the first rank has the same error, it gets the time to write its summary and to report.
    if (ranks->rank() != 0) std::this_thread::sleep_for(std::chrono::seconds(2));
    const std::string message = split(error.what(), '\n')[0];
    log_error(ranks->rank() == 0 ? message : text("rank {}: {}", ranks->rank(), message));
    ranks->abort(dynamic_cast<const ConfigError*>(&error) ? 2 : 1);
    throw;
  }
}

void succeed_together(const Ranks& ranks, FunctionRef<void()> step) {
  if (ranks.size() == 1) return step();
  std::string failure;
  try {
    step();
  } catch (const ConfigError& error) {
    failure = ranks.rank() == 0 ? error.what() : text("rank {}: {}", ranks.rank(), error.what());
  }
  for (const std::string& message : ranks.gather(failure)) {
    if (!message.empty()) throw CommonError(message);
  }
}

void require_same_on_all(const Ranks& ranks, const std::string& value, std::string_view what) {
  const std::vector<std::string> all = ranks.gather(value);
  const auto other =
      std::ranges::find_if(all, [&](const std::string& own) { return own != all[0]; });
  if (other == all.end()) return;
  throw CommonError(text("the ranks train one run, but rank {} has another {} than rank 0. {}",
                         other - all.begin(), what, kAdvice));
}

}  // namespace harl
