// What the seeds of one process need of the machine, and how they share its cores.
#pragma once

#include "harl/core/config/settings.hpp"

namespace harl {

struct ThreadPlan {
  /// The config's `torch_threads`, or the cores if they are fewer.
  int in_all;
  int for_each;

  int at_once() const { return in_all / for_each; }
};

/// Checks that `seeds` runs of these settings can share this process, before any is set up, and
/// deals out the threads among the `busy` ones that have steps left. Any fault is a ConfigError.
ThreadPlan plan_seeds(const Settings& settings, int seeds, int busy);

}  // namespace harl
