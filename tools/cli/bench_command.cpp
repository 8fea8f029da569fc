// `harl bench`: whole training runs of the reference workload, in turn with the machine's peak.
#include <algorithm>
#include <charconv>
#include <chrono>
#include <numeric>

#include <nlohmann/json.hpp>
#include <sys/resource.h>

#include "harl/core/system/temporary_folder.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/kernels/bfloat16.hpp"
#include "harl/kernels/peak.hpp"
#include "runners/logging/console.hpp"
#include "runners/ranks/world.hpp"
#include "runners/setup/program_options.hpp"
#include "runners/train/interrupts.hpp"
#include "runners/train/training_run.hpp"
#include "tools/cli/bench_model.hpp"
#include "tools/cli/bench_operations.hpp"
#include "tools/cli/command.hpp"

namespace harl::cli {
namespace {

constexpr int kRounds = 3;
/// The epochs of the actors and of the critic, which the operation count rests on.
constexpr int kEpochs = 5;

struct Workload {
  const char* name;
  int steps;
  /// What it changes in the reference workload, as JSON.
  const char* options;
};

constexpr std::array kWorkloads = {
    Workload{"mlp", 200'000, "{}"},
    Workload{"gru", 40'000, R"({"use_recurrent_policy": true})"},
    Workload{"lstm", 40'000, R"({"recurrent_cell": "lstm"})"},
    Workload{"mat", 40'000, R"({"algo": "mat"})"},
    Workload{"attention", 20'000, R"({"actor_network": "attention"})"},
};
/// Those that are measured unless one is named.
constexpr size_t kUsualWorkloads = 2;

/// HAPPO on discrete spread with HARL's tuned settings, which are its defaults, without evaluation.
Settings settings_for(const Workload& workload, const Settings& overrides) {
  Settings settings = settings_from_json(
      {{"algo_args",
        {{"train", {{"num_env_steps", workload.steps}}},
         {"eval", {{"use_eval", false}}},
         {"device", {{"device", "cpu"}}},

         {"algo", {{"ppo_epoch", kEpochs}, {"critic_epoch", kEpochs}}}}},
       {"env_args", {{"scenario", "simple_spread_v2"}, {"continuous_actions", false}}}},
      "the reference workload");
  const Settings own = program_settings({}, Json::parse(workload.options));
  settings.insert(settings.end(), own.begin(), own.end());
  // Those that leave the count of operations right.
  const std::vector<std::string> allowed = split(
      "num_env_steps torch_threads backend device precision n_rollout_threads N scenario "
      "continuous_actions hidden_sizes state_type share_param actor_num_mini_batch "
      "critic_num_mini_batch algo most_blocks",
      ' ');
  for (const Setting& setting : overrides) {
    require_name(split(setting.key, '.').back(), allowed, "option of bench");
    settings.push_back(setting);
  }
  return settings;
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

/// One run's summary, with its speed and the peak just before it. Null on all ranks but the first.
Json measure(const Workload& workload, const Settings& overrides, const Ranks& ranks) {
  TrainingRun run(settings_for(workload, overrides), ranks);
  const double operations = operations_per_step(run.state(), kEpochs);
  ranks.sum(0);  // So that all the ranks measure at once.
  const double peak = ranks.sum(measure_peak(run.state().compute.pool.threads()));
  if (ranks.rank() != 0) {
    run.follow();
    return {};
  }
  const TemporaryFolder folder("harl-bench-");
  Json result = run.run(RunFolder::create(folder.path()));
  const double speed = result["env_steps"].get<double>() / result["train_seconds"].get<double>();
  result.update({{"algo", run.experiment().teams()[0].algorithm->name},
                 {"precision", run.experiment().config().value_of("precision")},
                 {"steps_per_s", speed},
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

/// `runs` is [thread count][round]. A speed-up is the median of the rounds' own, against the first.
Json scaling_of(const std::vector<std::vector<Json>>& runs) {
  Json scaling = Json::array();
  for (const std::vector<Json>& own : runs) {
    const auto median = [&](const char* key, bool against_first) {
      std::vector<double> values(own.size());
      for (size_t round = 0; round < own.size(); ++round) {
        values[round] =
            own[round][key].get<double>() / (against_first ? runs[0][round][key].get<double>() : 1);
      }
      std::ranges::sort(values);
      return values[values.size() / 2];
    };
    scaling.push_back({{"threads", own[0]["threads"]},
                       {"steps_per_s", median("steps_per_s", false)},
                       {"speedup", median("steps_per_s", true)},
                       {"share_of_peak", median("share_of_peak", false)}});
  }
  return scaling;
}

std::string scaling_table(const Json& result) {
  std::string rows;
  std::string models;
  for (const Workload& workload : kWorkloads) {
    if (!result.contains(workload.name) || !result[workload.name].contains("scaling")) continue;
    for (const Json& row : result[workload.name]["scaling"]) {
      rows += text("{:<9}{:>6}{:>13.0f}{:>14.2f}x{:>15.1f}%\n", workload.name,
                   row["threads"].get<int>(), row["steps_per_s"].get<double>(),
                   row["speedup"].get<double>(), 100 * row["share_of_peak"].get<double>());
    }
    models += text("{}  {}", workload.name, describe_model(result[workload.name]));
  }
  if (rows.empty()) return "";
  return "\n        threads      steps/s       speed-up   share of peak\n" + rows + "\n" + models +
         "\nThe models are bounds, not measurements. The second cuts the work as those cores "
         "would,\n"
         "and times each task on one thread, so it counts the cores that a section leaves idle.\n"
         "Neither counts the cost of handing tasks out, or of moving data between cores.\n";
}

std::string describe_peak(const Json& result) {
  if (result["precision"] != "bf16" || result["device"] != "cpu") return "the peak is the CPU's";
  return text("the peak is the CPU's in float32; its bf16 products are {}",
              result["native_bf16"].get<bool>() ? "native" : "emulated, and slower than float32");
}

std::string table(const Json& result) {
  const auto word = [&](const char* key) { return result[key].get<std::string>(); };
  std::string page =
      text("{} on {}: {} backend on {}, {}, {} threads x {} ranks; median of {} runs\n\n",
           word("algo"), word("task"), word("backend"), word("device"), instruction_set(),
           result["threads"].get<int>(), result["ranks"].get<int>(), result["rounds"].get<int>());
  page += "        steps/s   MFLOP/step   peak GFLOP/s   share of peak\n";
  for (const Workload& workload : kWorkloads) {
    if (!result.contains(workload.name)) continue;
    const auto number = [&](const char* key) { return result[workload.name][key].get<double>(); };
    page +=
        text("{:<9}{:>6.0f}{:>13.2f}{:>15.1f}{:>15.1f}%\n", workload.name, number("steps_per_s"),
             number("mflop_per_step"), number("peak_gflops"), 100 * number("share_of_peak"));
  }
  return page + scaling_table(result) +
         text("\n{}\npeak memory: {:.0f} MB", describe_peak(result),
              result["peak_memory_mb"].get<double>());
}

std::optional<int> positive_integer(const std::string& typed) {
  int number = 0;
  const char* end = typed.data() + typed.size();
  if (std::from_chars(typed.data(), end, number).ptr == end && number > 0) return number;
  return std::nullopt;
}

int rounds_of(const Arguments& arguments) {
  const std::string typed = arguments.flag("rounds").value_or(std::to_string(kRounds));
  if (const std::optional<int> rounds = positive_integer(typed)) return *rounds;
  throw ConfigError(text("--rounds is {}; it must be an integer of at least 1", in_quotes(typed)));
}

/// The settings of each thread count of --threads; without that flag, just those that were given.
std::vector<Settings> variants_of(const Arguments& arguments, const Ranks& ranks) {
  const std::optional<std::string> typed = arguments.flag("threads");
  if (!typed) return {arguments.settings};
  if (ranks.size() > 1) throw ConfigError("--threads measures one process; start it without MPI");
  for (const Setting& setting : arguments.settings) {
    const std::string name = lower_case(split(setting.key, '.').back());
    if (name == "torch_threads" || (name == "device" && *setting.value != "cpu")) {
      throw ConfigError(
          text("--threads sets the threads of a run on the CPU; leave out --{}", name));
    }
  }
  const ConfigError malformed(text(
      "--threads is {}; it must be rising integers of at least 1, as in 1,2,4", in_quotes(*typed)));
  std::vector<Settings> variants;
  int previous = 0;
  for (const std::string& word : split(*typed, ',')) {
    const int threads = positive_integer(word).value_or(0);
    if (threads <= previous) throw ConfigError(malformed);
    if (threads > available_cores()) {
      throw ConfigError(text("--threads asks for {}, but the number of cores available is {}",
                             threads, available_cores()));
    }
    variants.emplace_back(arguments.settings)
        .push_back(Setting::written("algo_args.device.torch_threads", threads, "--threads"));
    previous = threads;
  }
  if (variants.empty()) throw ConfigError(malformed);
  return variants;
}

int bench(const Arguments& arguments, const Ranks& ranks) {
  if (arguments.operand) {
    throw ConfigError(text("bench takes no config, but got {}", in_quotes(*arguments.operand)));
  }
  std::span<const Workload> workloads = std::span(kWorkloads).first(kUsualWorkloads);
  if (const auto network = arguments.flag("network")) {
    std::vector<std::string> names(kWorkloads.size());
    std::ranges::transform(kWorkloads, names.begin(), &Workload::name);
    workloads = std::span(kWorkloads).subspan(require_name(*network, names, "network"), 1);
  }
  const int rounds = rounds_of(arguments);
  const std::vector<Settings> variants = variants_of(arguments, ranks);
  silence_information();
  catch_interrupts();
  // [workload][variant][round]
  std::vector runs(workloads.size(), std::vector<std::vector<Json>>(variants.size()));
  for (int round = 0; round < rounds; ++round) {
    for (size_t index = 0; index < workloads.size(); ++index) {
      for (size_t variant = 0; variant < variants.size(); ++variant) {
        runs[index][variant].push_back(measure(workloads[index], variants[variant], ranks));
        if (ranks.sum(pending_interrupt()) > 0) return 128 + pending_interrupt();
      }
    }
  }
  if (ranks.rank() != 0) return 0;
  Json result = {{"rounds", rounds}, {"native_bf16", has_bfloat16_products()}};
  for (const char* key :
       {"algo", "task", "backend", "device", "precision", "instruction_set", "threads", "ranks"}) {
    result[key] = runs[0].back()[0][key];
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);  // Before the models, which hold two runs at once.
  result["peak_memory_mb"] = usage.ru_maxrss * 1024 / 1e6;
  for (size_t index = 0; index < workloads.size(); ++index) {
    Json& figures = result[workloads[index].name] = median_run(runs[index].back());
    if (!arguments.has("threads")) continue;
    figures["scaling"] = scaling_of(runs[index]);
    figures.update(model_scaling(settings_for(workloads[index], arguments.settings), rounds));
    if (pending_interrupt() != 0) return 128 + pending_interrupt();
  }
  print(arguments.has("json") ? json_text(result, 2) : table(result));
  return 0;
}

const Registration<Command> registration({
    .name = "bench",
    .usage = "[--json] [--network NAME] [--rounds N] [--threads 1,2,...] [--KEY VALUE]...",
    .help = "Trains the reference workload, and gives its speed as a share of this machine's peak. "
            "KEY is one of a few options, such as torch_threads, device, precision or "
            "n_rollout_threads.",
    .flags = {{"json", "", "Print JSON instead of a table."},
              {"network", "NAME",
               "One of mlp, gru, lstm, mat and attention, in place of the first two."},
              {"rounds", "N",
               text("The runs of each, whose median counts; {} by default.", kRounds)},
              {"threads", "LIST", "Compare these thread counts, and model 16 and 64 cores."}},
    .run =
        [](const Arguments& arguments) {
          return with_ranks([&](const Ranks& ranks) { return bench(arguments, ranks); });
        },
});

}  // namespace
}  // namespace harl::cli
