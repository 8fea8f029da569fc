// `harl bench`: whole training runs of the reference workload, in turn with the machine's peak.
#include <algorithm>
#include <chrono>

#include <nlohmann/json.hpp>
#include <sys/resource.h>

#include "harl/core/errors.hpp"
#include "harl/core/temporary_folder.hpp"
#include "harl/kernels/peak.hpp"
#include "runners/interrupts.hpp"
#include "runners/logging/console.hpp"
#include "runners/training_run.hpp"
#include "tools/cli/command.hpp"

namespace harl::cli {
namespace {

constexpr int kRounds = 3;
/// The epochs of the actors and of the critic, which the operation count rests on.
constexpr int kEpochs = 5;

struct Workload {
  const char* name;
  bool recurrent;
  int steps;
};

constexpr std::array kWorkloads = {Workload{"mlp", false, 200'000}, Workload{"gru", true, 40'000}};

/// HAPPO on discrete spread with HARL's tuned settings, which are its defaults, without evaluation.
Settings settings_for(const Workload& workload, const Settings& overrides) {
  Settings settings = settings_from_json(
      {{"algo_args",
        {{"train", {{"num_env_steps", workload.steps}}},
         {"eval", {{"use_eval", false}}},
         {"device", {{"device", "cpu"}}},
         {"model", {{"use_recurrent_policy", workload.recurrent}}},
         {"algo", {{"ppo_epoch", kEpochs}, {"critic_epoch", kEpochs}}}}},
       {"env_args", {{"scenario", "simple_spread_v2"}, {"continuous_actions", false}}}},
      "the reference workload");
  const std::vector<std::string> allowed = {"torch_threads", "backend", "num_env_steps"};
  for (const Setting& setting : overrides) {
    require_name(split(setting.key, '.').back(), allowed, "option of bench");
    settings.push_back(setting);
  }
  return settings;
}

double forward_operations(const Network& network) {
  double operations = 0;
  for (const ParameterSlot& slot : network.architecture().parameters) {
    if (slot.shape.size() == 2) operations += 2.0 * slot.size;
  }
  return operations;
}

/// The matrix products of an environment step: one forward pass to collect, three passes' worth in
/// each epoch, and one more of every actor but the last for the factor.
double operations_per_step(Trainer& trainer) {
  const std::vector<ActorGroup>& actors = trainer.roster().groups(0);
  const double actor = forward_operations(actors[0].actor->policy().network());
  const double critic = forward_operations(trainer.learner().baselines()[0]->critic()->network());
  return (1 + 3 * kEpochs) * (actors.size() * actor + critic) + (actors.size() - 1) * actor;
}

/// In operations a second, on all the threads at once: the best of several short bursts.
double measure_peak(int threads) {
  ThreadPool pool(threads);
  std::vector<double> operations(threads);
  double best = 0;
  for (int burst = 0; burst < 8; ++burst) {
    const auto start = std::chrono::steady_clock::now();
    pool.run(threads, [&](int task) { operations[task] = run_multiply_adds(20'000'000); });
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best = std::max(best, threads * operations[0] / taken.count());
  }
  return best;
}

/// One run's summary, with its speed and the peak just before it.
Json measure(const Workload& workload, const Settings& overrides) {
  TrainingRun run(settings_for(workload, overrides));
  const double peak = measure_peak(run.trainer().compute().pool.threads());
  const TemporaryFolder folder("harl-bench-");
  Json result = run.run(RunFolder::create(folder.path()));
  const double speed = result["env_steps"].get<double>() / result["train_seconds"].get<double>();
  const double operations = operations_per_step(run.trainer());
  result.update({{"steps_per_s", speed},
                 {"mflop_per_step", operations / 1e6},
                 {"peak_gflops", peak / 1e9},
                 {"share_of_peak", speed * operations / peak}});
  return result;
}

Json median_run(std::vector<Json> runs) {
  std::ranges::sort(runs, {}, [](const Json& run) { return run["share_of_peak"].get<double>(); });
  Json median = Json::object();
  for (const char* key :
       {"steps_per_s", "mflop_per_step", "peak_gflops", "share_of_peak", "env_steps", "time"}) {
    median[key] = runs[runs.size() / 2][key];
  }
  return median;
}

std::string table(const Json& result) {
  std::string page =
      text("HAPPO on simple_spread_v2: {} backend, {}, {} threads; median of {} runs\n\n",
           result["backend"].get<std::string>(), instruction_set(), result["threads"].get<int>(),
           kRounds);
  page += "        steps/s   MFLOP/step   peak GFLOP/s   share of peak\n";
  for (const Workload& workload : kWorkloads) {
    const auto number = [&](const char* key) { return result[workload.name][key].get<double>(); };
    page +=
        text("{}  {:>10.0f}{:>13.2f}{:>15.1f}{:>15.1f}%\n", workload.name, number("steps_per_s"),
             number("mflop_per_step"), number("peak_gflops"), 100 * number("share_of_peak"));
  }
  return page + text("\npeak memory: {:.0f} MB", result["peak_memory_mb"].get<double>());
}

int bench(const Arguments& arguments) {
  if (arguments.operand) {
    throw ConfigError(text("bench takes no config, but got {}", in_quotes(*arguments.operand)));
  }
  silence_information();
  catch_interrupts();
  std::array<std::vector<Json>, kWorkloads.size()> runs;
  for (int round = 0; round < kRounds; ++round) {
    for (size_t index = 0; index < kWorkloads.size(); ++index) {
      runs[index].push_back(measure(kWorkloads[index], arguments.settings));
      if (pending_interrupt() != 0) return 128 + pending_interrupt();
    }
  }
  Json result = Json::object();
  for (const char* key : {"backend", "instruction_set", "threads"}) result[key] = runs[0][0][key];
  for (size_t index = 0; index < kWorkloads.size(); ++index) {
    result[kWorkloads[index].name] = median_run(runs[index]);
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  result["peak_memory_mb"] = usage.ru_maxrss * 1024 / 1e6;
  print(arguments.has("json") ? json_text(result, 2) : table(result));
  return 0;
}

const Registration<Command> registration({
    .name = "bench",
    .usage = "[--json] [--torch_threads N] [--backend B] [--num_env_steps N]",
    .help = "Trains the reference workload, and gives its speed as a share of this machine's peak.",
    .flags = {{"json", "", "Print JSON instead of a table."}},
    .run = bench,
});

}  // namespace
}  // namespace harl::cli
