#include "runners/train/gpu_trial.hpp"

#include <cmath>
#include <future>
#include <map>

#include <c10/util/ScopeExit.h>

#include "harl/core/config/registry.hpp"
#include "harl/core/system/launches.hpp"
#include "harl/core/util/stored_floats.hpp"
#include "harl/core/util/text.hpp"
#include "harl/device/compute.hpp"
#include "runners/setup/experiment.hpp"

namespace harl {
namespace {

/// Episodes end within its chunks. Tanh and a large epsilon keep the step smooth in the gradient,
/// so that rounding stays small.
constexpr const char* kSmallRun =
    "scenario=simple_spread_v2 max_cycles=5 episode_length=7 n_rollout_threads=9 ppo_epoch=1 "
    "critic_epoch=1 activation_func=tanh opti_eps=0.001 gain=1 ";

Settings trial_settings(const std::string& flags) {
  std::map<std::string, std::string> values;
  for (const std::string& flag : split(flags, ' ')) {
    const size_t equals = flag.find('=');
    if (equals != std::string::npos) values[flag.substr(0, equals)] = flag.substr(equals + 1);
  }
  Settings settings;
  for (const auto& [key, value] : values) settings.push_back(Setting::typed(key, value));
  return settings;
}

/// Enough steps for tiles of 64 rows, which need more shared memory than a kernel gets unasked.
constexpr const char* kFullTiles =
    "scenario=simple_v3 algo=ppo hidden_sizes=128 activation_func=relu n_rollout_threads=450";

/// A NaN is larger than any number.
void keep_larger(double& largest, double other) {
  largest = std::isnan(other) ? INFINITY : std::max(largest, other);
}

double step_difference(const StoredArrays& start, const StoredArrays& expected,
                       const StoredArrays& actual) {
  struct Squares {
    double step = 0;
    double difference = 0;
  };
  std::map<std::string, Squares> networks;
  for (const auto& [name, array] : expected) {
    Squares& own = networks[split(name, '.')[0]];
    const std::span<const float> wanted = floats_of(array);
    const std::span<const float> before = floats_of(start.at(name));
    const std::span<const float> found = floats_of(actual.at(name));
    for (size_t i = 0; i < wanted.size(); ++i) {
      own.step += std::pow(double{wanted[i]} - before[i], 2);
      own.difference += std::pow(double{wanted[i]} - found[i], 2);
    }
  }
  double largest = 0;
  for (const auto& [name, own] : networks) {
    if (own.difference != 0) keep_larger(largest, std::sqrt(own.difference / own.step));
  }
  return largest;
}

std::string find_fault() {
  // Between them they have tiles of every size, both networks, and LibTorch's operators.
  for (const char* flags : {"continuous_actions=false", "use_recurrent_policy=true hidden_sizes=24",
                            kFullTiles, "backend=torch hidden_sizes=8 episode_length=2"}) {
    const Disagreement found = try_update(flags);
    if (found.is_rounding()) continue;
    return text("with {}, its step differs from the CPU's by {:.2g} and its metrics by {:.2g}",
                flags, found.weights, found.metrics);
  }
  // Beside users' code, seeds share no launch.
  if (has_foreign_code() || try_seeds(text("{} hidden_sizes=8", kSmallRun), 2, 1)) return "";
  return "seeds that share launches differ from their lone runs";
}

/// Whether a failure tells of what else is running, and not of the GPU.
bool will_pass(std::string_view failure) {
  return failure.find("out of memory") != std::string_view::npos ||
         failure.find("busy or unavailable") != std::string_view::npos;
}

}  // namespace

Trainer trial_run(const std::string& flags, bool on_gpu) {
  return {Experiment(trial_settings("use_eval=false torch_threads=1 " + flags)),
          Ranks::alone(),
          {.is_gpu = on_gpu}};
}

std::vector<Trainer> trial_seeds(const std::string& flags, int count) {
  std::vector<Trainer> runs;
  runs.reserve(count);
  for (int seed = 1; seed <= count; ++seed)
    runs.push_back(trial_run(text("{} seed={}", flags, seed), true));
  return runs;
}

int64_t iterate_together(std::span<Trainer> runs, int iterations) {
  const int64_t before = gpu_launches().count;
  LaunchGroup group(static_cast<int>(runs.size()));
  std::vector<std::future<void>> threads;
  for (Trainer& run : runs) {
    threads.push_back(std::async(std::launch::async, [&] {
      const auto leaving = c10::make_scope_exit([&] { group.leave(); });
      for (int iteration = 0; iteration < iterations; ++iteration) {
        group.together([&] {
          run.collect();
          run.update();
        });
      }
    }));
  }
  for (std::future<void>& thread : threads) thread.get();
  return gpu_launches().count - before;
}

Disagreement try_update(const std::string& flags) {
  Trainer cpu = trial_run(kSmallRun + flags, false);
  Trainer gpu = trial_run(kSmallRun + flags, true);
  const StoredArrays start = cpu.weights();
  cpu.collect();
  gpu.collect();
  const Metrics expected = cpu.update();
  const Metrics actual = gpu.update();

  Disagreement found{.weights = step_difference(start, cpu.weights(), gpu.weights())};
  for (const auto& [name, value] : expected) {
    keep_larger(found.metrics, std::abs(find_metric(actual, name).value_or(NAN) - value) /
                                   std::max(1.0, std::abs(value)));
  }
  return found;
}

bool try_seeds(const std::string& flags, int count, int iterations) {
  std::vector<Trainer> together = trial_seeds(flags, count);
  iterate_together(together, iterations);
  std::vector<Trainer> alone = trial_seeds(flags, count);
  for (int seed = 0; seed < count; ++seed) {
    iterate_together({&alone[seed], 1}, iterations);
    if (alone[seed].weights_sha256() != together[seed].weights_sha256()) return false;
  }
  return true;
}

const std::string& fault_of_gpu() {
  static const std::string fault = [] {
    try {
      return find_fault();
    } catch (const std::exception& error) {
      if (will_pass(error.what())) throw;
      return split(error.what(), '\n')[0];
    }
  }();
  return fault;
}

}  // namespace harl
