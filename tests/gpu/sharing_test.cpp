// Runs that share their launches. Beside users' code they take turns instead, so these tests run
// in two programs: with the other tests, which register some, and alone.
#include <doctest/doctest.h>

#include "harl/core/config/registry.hpp"
#include "harl/core/util/text.hpp"
#include "runners/train/gpu_trial.hpp"

namespace harl {
namespace {

TEST_CASE("an iteration of the reference workload is under 100 launches, at any number of seeds") {
  // Neither the layers' widths nor the rollout's size changes the count.
  const std::string flags =
      "continuous_actions=false hidden_sizes=[4,4] episode_length=25 n_rollout_threads=2";
  const auto launches_of = [&](int seeds) {
    std::vector<Trainer> runs = trial_seeds(flags, seeds);
    iterate_together(runs, 1);
    return iterate_together(runs, 1);
  };
  const int64_t alone = launches_of(1);
  CHECK(alone < 100);
  for (const int seeds : {2, 7})
    CHECK(launches_of(seeds) == (has_foreign_code() ? seeds * alone : alone));
}

TEST_CASE("runs that share launches end as they would alone, whatever their options") {
  const auto make_runs = [] {
    std::vector<Trainer> runs;
    for (const char* own :
         {"seed=1", "seed=2 lr=0.01 clip_param=0.05", "seed=3 ppo_epoch=1 precision=tf32",
          "seed=4 use_recurrent_policy=true", "seed=5 backend=torch"}) {
      runs.push_back(trial_run(
          text("hidden_sizes=6 episode_length=6 n_rollout_threads=3 max_cycles=4 ppo_epoch=2 {}",
               own),
          true));
    }
    return runs;
  };
  std::vector<Trainer> together = make_runs();
  std::vector<Trainer> alone = make_runs();
  iterate_together(together, 2);
  for (size_t run = 0; run < alone.size(); ++run) {
    iterate_together({&alone[run], 1}, 2);
    CHECK(alone[run].weights_sha256() == together[run].weights_sha256());
  }
}

}  // namespace
}  // namespace harl
