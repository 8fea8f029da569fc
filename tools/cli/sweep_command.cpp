// `harl sweep`.
#include <algorithm>
#include <charconv>

#include <nlohmann/json.hpp>

#include "harl/core/system/files.hpp"
#include "harl/core/system/thread_pool.hpp"
#include "harl/core/util/errors.hpp"
#include "runners/logging/console.hpp"
#include "runners/plugins/plugins.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/sweep/checks.hpp"
#include "runners/sweep/job_process.hpp"
#include "runners/sweep/ranking.hpp"
#include "runners/sweep/scheduler.hpp"
#include "runners/sweep/slurm.hpp"
#include "runners/sweep/sweep_file.hpp"
#include "runners/train/interrupts.hpp"
#include "tools/cli/command.hpp"

namespace harl::cli {
namespace {

namespace fs = std::filesystem;
using sweep::Job;
using sweep::Sweep;
using sweep::SweepFolder;

/// 0 for anything but a positive integer.
int to_count(const std::string& word) {
  int count = 0;
  const auto result = std::from_chars(word.data(), word.data() + word.size(), count);
  return result.ptr == word.data() + word.size() ? std::max(count, 0) : 0;
}

std::optional<int> count_flag(const Arguments& arguments, const std::string& name) {
  const std::optional<std::string> word = arguments.flag(name);
  if (!word) return std::nullopt;
  if (to_count(*word) > 0) return to_count(*word);
  throw ConfigError(text("--{} is {}; it must be a positive integer", name, in_quotes(*word)));
}

sweep::Shard shard_of(const Arguments& arguments) {
  const std::string word = arguments.flag("shard").value_or("1/1");
  const std::vector<std::string> parts = split(word, '/');
  const sweep::Shard shard{to_count(parts.front()), to_count(parts.back())};
  if (parts.size() == 2 && shard.index >= 1 && shard.index <= shard.count) return shard;
  throw ConfigError(text("--shard is {}; it must be I/N, with I from 1 to N", in_quotes(word)));
}

fs::path folder_of(const Arguments& arguments, const Sweep& plan) {
  if (const auto out = arguments.flag("out")) return expand_home(*out);
  const Config config = Config::of_some({&run::logger_options}, plan.variants.front().settings);
  return (expand_home(config[run::kLogDir]) / "sweeps" / plan.name).lexically_normal();
}

std::string script_for(const Arguments& arguments, const Sweep& plan, const SweepFolder& folder,
                       int shards) {
  if (shards > plan.most_shards()) {
    shards = plan.most_shards();
    log_warning(text("the array has {} tasks, one for each {}", shards,
                     plan.halves() ? "pair of a task and an algorithm" : "job"));
  }
  std::vector<std::string> command = sweep::this_program();
  command.insert(command.end(), {"sweep", fs::absolute(expand_home(*arguments.operand)),
                                 "--out=" + fs::absolute(folder.path()).string()});
  for (const Setting& setting : arguments.settings) {
    command.push_back(text("--{}={}", setting.key, setting.value->get<std::string>()));
  }
  const std::optional<int> slots = count_flag(arguments, "jobs");
  if (slots) command.push_back(text("--jobs={}", *slots));
  const int largest = static_cast<int>(plan.jobs({1, shards}).size());
  return sweep::slurm_script(plan.name, command, shards, slots.value_or(std::min(largest, 8)));
}

std::string job_list(const std::vector<Job>& jobs, const SweepFolder& folder, bool as_json) {
  Json list = Json::array();
  std::vector<std::string> lines;
  for (const Job& job : jobs) {
    const bool finished = read_run_state(folder, job).status == sweep::RunState::Status::kFinished;
    const char* begun = fs::exists(folder.run_of(job) / "config.json") ? "begun" : "new";
    const std::string status = finished ? "finished" : begun;
    Json config = *job.variant->resolved.config;
    config["algo_args"]["seed"]["seed"] = job.seed;
    if (as_json) list.push_back({{"name", job.name()}, {"status", status}, {"config", config}});
    lines.push_back(
        text("{:<8} {:>11} steps  {}", status, job.variant->resolved.total_steps, job.name()));
  }
  return as_json ? json_text(list, 2) : join(lines, "\n");
}

/// Other shards' runs are read under the lock, so the last to end writes the whole ranking.
Json write_ranking(const Sweep& plan, const SweepFolder& folder, sweep::RunStates states) {
  Json ranking;
  folder.exclusively([&] {
    for (const Job& job : plan.jobs()) {
      if (!states.contains(job.name())) states[job.name()] = read_run_state(folder, job);
    }
    ranking = ranking_of(plan, states);
    write_file_atomically(folder.path() / "ranking.json", json_text(ranking, 2) + "\n");
    write_file_atomically(folder.path() / "ranking.csv", sweep::ranking_csv(ranking));
  });
  sweep::Findings blanks;
  for (const Job& job : plan.jobs()) {
    const sweep::RunState& state = states.at(job.name());
    if (!state.log_fault.empty()) {
      log_warning(text("{} is ranked by a damaged log: {}. Remove its folder to train it again",
                       job.name(), state.log_fault));
    }
    if (state.status != sweep::RunState::Status::kFinished || !state.curve.empty()) continue;
    blanks.add(job.name(),
               text("the objective {} was never logged", in_quotes(job.variant->resolved.figure)));
  }
  for (const std::string& line : blanks.lines()) log_warning(line);
  return ranking;
}

int run_sweep(Arguments arguments) {
  if (arguments.has("worker")) return sweep::work_on_job();
  // `--plugin` has been taken out of the command line, and the jobs need it too.
  for (const fs::path& file : loaded_plugins()) {
    arguments.settings.push_back(Setting::typed(kPlugin.name(), file));
  }
  const int slots = count_flag(arguments, "jobs").value_or(available_cores());
  const std::optional<int> array_size = count_flag(arguments, "slurm");
  const sweep::Shard shard = shard_of(arguments);
  if (array_size && arguments.has("shard")) {
    throw ConfigError("--slurm gives each task its own --shard; leave that out");
  }
  sweep::this_program();  // Found now, since a rebuild may replace the file.
  Sweep plan = sweep::read_sweep(arguments.require_operand("the sweep file"), arguments.settings);
  SweepFolder folder(folder_of(arguments, plan));
  folder.impose_rules(plan);
  check_variants(plan);
  folder.check_earlier_runs(plan);
  if (array_size) {
    print(script_for(arguments, plan, folder, *array_size));
    return 0;
  }
  const std::vector<Job> jobs = plan.jobs(shard);
  if (jobs.empty()) {
    log_warning(
        text("this shard has no jobs; the sweep splits into {} at most", plan.most_shards()));
  }
  if (arguments.has("dry_run")) {
    log_info(text("{} jobs would go to {}", jobs.size(), folder.path().string()));
    print(job_list(jobs, folder, arguments.has("json")));
    return 0;
  }

  folder.claim(plan, jobs);
  const sweep::Outcome outcome = run_jobs(plan, folder, jobs, slots);
  const Json ranking = write_ranking(plan, folder, outcome.states);
  print(arguments.has("json") ? json_text(ranking, 2) : sweep::ranking_table(ranking));
  if (pending_interrupt() != 0) {
    log_info("interrupted; the same command carries on");
    return 128 + pending_interrupt();
  }
  if (outcome.failures == 0) return 0;
  throw RunError(text("{} of {} jobs failed; the same command tries them again", outcome.failures,
                      jobs.size()));
}

const Registration<Command> registration({
    .name = "sweep",
    .usage = "SWEEP.json [--out DIR] [--jobs N] [--shard I/N] [--KEY VALUE]... [--dry_run]",
    .help = "Trains tasks x algorithms x seeds x settings, and ranks them. Run again, it finishes "
            "what is missing.",
    .flags = {{"out", "DIR", "The sweep's folder; <log_dir>/sweeps/<the file's name> by default."},
              {"jobs", "N", "How many jobs run at once; by default, one for each core."},
              {"shard", "I/N", "Run only part I of N, from 1."},
              {"slurm", "N", "Print a Slurm script for an array of N shards, and run nothing."},
              {"dry_run", "", "Check every job, list them, and write nothing."},
              {"json", "", "Print JSON instead of a table."},
              {"worker", "JOB", "Marks the processes that a sweep starts; not for other use."}},
    .run = run_sweep,
});

}  // namespace
}  // namespace harl::cli
