#include "runners/train/seeds_resources.hpp"

#include <algorithm>

#include <sys/resource.h>

#include "harl/core/util/errors.hpp"
#include "runners/setup/memory_check.hpp"
#include "runners/train/pack.hpp"

namespace harl {
namespace {

/// A run keeps its lock and three logs open, and writes a checkpoint beside them. The usual soft
/// limit of 1024 would end runs at their first save.
void require_open_files(int seeds) {
  const rlim_t needed = 64 + rlim_t{6} * seeds;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  if (limit.rlim_max < needed) {
    throw ConfigError(
        text("{} seeds need {} open files, and `ulimit -n` allows {}; give fewer seeds", seeds,
             needed, limit.rlim_max));
  }
  // Python's workers and the loggers have files too.
  limit.rlim_cur = std::max(limit.rlim_cur, std::min(limit.rlim_max, 4 * needed));
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

ThreadPlan plan_seeds(const Settings& settings, int seeds, int busy) {
  require_open_files(seeds);
  const Experiment experiment(settings);
  if (seeds > 1) {
    require_packable(experiment);
    require_memory_for_seeds(experiment, seeds);
  }
  const int threads =
      std::min(experiment.config().value_of("torch_threads").get<int>(), available_cores());
  // Users' code has LibTorch's generator for one run at a time, so that run gets every thread.
  return {threads, has_foreign_code() ? threads : std::max(1, threads / std::max(busy, 1))};
}

}  // namespace harl
