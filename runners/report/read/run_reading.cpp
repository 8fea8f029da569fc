// Reads a run's config, summary and logs, whatever state they are in.
#include <algorithm>

#include <nlohmann/json.hpp>

#include "harl/core/system/files.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "runners/report/read/run.hpp"
#include "runners/report/statistics/statistics.hpp"
#include "runners/report/write/escape.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/sweep/sweep_folder.hpp"

namespace harl::report {
namespace {

namespace fs = std::filesystem;

bool has_file(const Run& run, const char* name) {
  std::error_code ignored;
  return fs::is_regular_file(run.folder / name, ignored);
}

Json read_versioned(const Run& run, const char* name) {
  if (!has_file(run, name)) throw ConfigError(text("{} is missing", name));
  Json document = read_json(run.folder / name);
  if (!document.is_object()) throw ConfigError(text("{} is not a JSON object", name));
  if (number_at(document, "format_version") > kConfigVersion) {
    throw ConfigError(text("{} is in a later format than this release reads", name));
  }
  return document;
}

/// Returns the steps that the run was to make. Names are not checked against ours: HARL has
/// algorithms and environments that we lack.
double read_identity(Run& run) {
  const Json config = read_versioned(run, "config.json");
  const Json main = config.value("main_args", Json());
  run.algorithm = lower_case(word_at(main, "algo"));
  run.environment = lower_case(word_at(main, "env"));
  if (run.algorithm.empty() || run.environment.empty()) {
    throw ConfigError("config.json lacks main_args.algo or main_args.env");
  }
  run.from_harl = !config.contains("format_version");
  const Config known =
      Config::of_some({&run::seed_options, &run::train_options, &run::eval_options},
                      settings_from_json(config, "config.json"));
  run.seed = known[run::kSeed];
  run.log_is_sampled = run::evaluates_by_sampling(known);
  return static_cast<double>(known[run::kTotalSteps]);
}

/// `summary` is null for a run that has none.
void read_metrics(Run& run, const Request& request, const Json& summary) {
  const std::string evaluated = "eval/" + request.metric;
  const std::string trained = "train/" + request.metric;
  std::vector<std::string> wanted = {evaluated, trained};
  if (!request.curve.empty()) wanted.push_back(request.curve);
  MetricsLog log = read_metrics_log(run.folder, wanted, summary);
  run.remarks.insert(run.remarks.end(), log.faults.begin(), log.faults.end());
  run.curve = log.curves[evaluated];
  run.chosen_curve = log.curves[request.curve];
  if (!summary.is_object()) {
    run.steps = run.curve.empty() ? log.steps : std::fmax(log.steps, run.curve.back().steps);
    run.seconds = log.seconds;
  }
  for (const std::string& key : log.keys) {
    if (key.starts_with("eval/") || key.starts_with("train/")) {
      run.metrics.insert(key.substr(key.find('/') + 1));
    }
  }
  run.logged_keys = std::move(log.keys);
  if (!run.curve.empty()) {
    const LoggedPoint& last = run.curve.back();
    const bool is_restored =
        request.metric == "return" && last.value == number_at(summary, "eval_return");
    run.curve_lacks_its_end = log.has_lost_its_end && !is_restored && last.steps != run.steps;
  } else if (!log.curves[trained].empty()) {
    run.curve = log.curves[trained];
    run.curve_is_training = true;
    run.remarks.emplace_back(
        "No evaluation was logged, so the curve is of training episodes, whose actions are "
        "sampled");
  }
}

/// What HARL writes after the return in progress.txt; empty if nothing.
std::string third_column(const std::string& environment) {
  if (environment == "football") return "score_rate";
  return environment.starts_with("smac") ? "win_rate" : "";
}

/// HARL's lines are `steps,return`, or have a third column. Returns the fewest steps between two.
double read_progress(Run& run, const Request& request) {
  const std::string content = read_file(run.folder / "progress.txt");
  const std::string third = third_column(run.environment);
  const auto take = [&](const std::string& name, double value) {
    const std::string key = "eval/" + name;
    run.metrics.insert(name);
    run.logged_keys.insert(key);
    if (request.metric == name) append(run.curve, {run.steps, NAN, value});
    if (is_metric(request.curve, key)) append(run.chosen_curve, {run.steps, NAN, value});
  };
  double interval = INFINITY;
  int damaged = 0;
  for (const std::string& line : split(content, '\n')) {
    if (trimmed(line).empty()) continue;
    std::vector<double> fields;
    for (const std::string& field : split(line, ',')) {
      fields.push_back(parse_number(field).value_or(NAN));
    }
    if (fields.size() < 2 || !std::ranges::all_of(fields, is_usable) || fields[0] < 0) {
      ++damaged;
      continue;
    }
    const double gap = fields[0] - (std::isnan(run.steps) ? 0 : run.steps);
    if (gap > 0) interval = std::min(interval, gap);
    run.steps = fields[0];
    take("return", fields[1]);
    if (!third.empty() && fields.size() > 2) take(third, fields[2]);
  }
  if (damaged > 0) {
    run.remarks.push_back(text("Skipped {} of progress.txt", counted(damaged, "damaged line")));
  }
  if (!content.empty() && !content.ends_with('\n')) {
    run.remarks.emplace_back("progress.txt ends within a line, whose number may be cut short");
  }
  return interval;
}

/// HARL writes no summary, but a run of its has finished if no further evaluation was due.
void read_harl_run(Run& run, const Request& request, double planned_steps) {
  const double interval = has_file(run, "progress.txt") ? read_progress(run, request) : NAN;
  run.finished = std::isnan(run.steps) || run.steps + interval > planned_steps;
  run.status = run.finished ? "finished" : "unfinished";
  if (!std::isnan(run.steps)) return;
  run.status = "unknown";
  run.remarks.emplace_back("HARL logged no evaluation, so it is only assumed to have finished");
}

/// Returns it; null if there is none.
Json read_summary(Run& run) {
  run.status = "running or killed";
  if (!has_file(run, "summary.json")) return {};
  run.status = "unknown";
  Json summary = read_versioned(run, "summary.json");
  if (word_at(summary, "status").empty()) throw ConfigError("summary.json has no status");
  run.status = word_at(summary, "status");
  run.finished = run.status == "finished";
  run.task_name = word_at(summary, "task");
  run.return_is = word_at(summary, "return_is");
  run.steps = number_at(summary, "env_steps");
  run.seconds = number_at(summary, "train_seconds");
  if (summary.contains("idle_rules")) {
    run.idle_rules.emplace();
    for (const Json& name : summary["idle_rules"]) {
      if (name.is_string()) run.idle_rules->insert(name.get<std::string>());
    }
  }
  const double threads = number_at(summary, "threads");
  if (threads >= 1 && threads < 1e6) {
    run.hardware = text("{} ({}, {})", word_at(summary, "device"), word_at(summary, "backend"),
                        counted(std::llround(threads), "thread"));
  }
  if (summary.contains("error")) run.remarks.push_back("Failed: " + word_at(summary, "error"));
  return summary;
}

}  // namespace

std::string Run::describe(const std::exception& error) const {
  return replaced(split(error.what(), '\n')[0], folder.string(), "RUN");
}

void Run::remark_on(const std::string& what, const std::exception& error) {
  remarks.push_back(text("{}: {}", what, describe(error)));
}

void read_run(Run& run, const Request& request) {
  const auto attempt = [&](const char* otherwise, const auto& read) {
    try {
      read();
      return true;
    } catch (const ConfigError& error) {
      run.remark_on(otherwise, error);
      return false;
    }
  };
  double planned_steps = 0;
  run.readable = attempt("Left out", [&] { planned_steps = read_identity(run); });
  if (!run.readable) return;
  if (run.from_harl) {
    attempt("The log is unreadable", [&] { read_harl_run(run, request, planned_steps); });
  } else {
    Json summary;
    attempt("Not known to have finished", [&] { summary = read_summary(run); });
    read_metrics(run, request, summary);
  }
  if (request.names_from_sweeps) run.task_name_in_sweep = sweep::task_name_in_sweep(run.folder);
  if ((request.curve.empty() ? run.curve : run.chosen_curve).empty()) {
    run.remarks.push_back(text("No {} was logged, so there is no curve",
                               request.curve.empty() ? request.metric : request.curve));
  }
}

}  // namespace harl::report
