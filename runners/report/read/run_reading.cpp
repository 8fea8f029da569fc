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

namespace harl::report {
namespace {

namespace fs = std::filesystem;

bool has_file(const Run& run, const char* name) {
  std::error_code ignored;
  return fs::is_regular_file(run.folder / name, ignored);
}

/// NaN unless the object has a usable number there.
double number_at(const Json& object, const std::string& key) {
  const auto found = object.find(key);
  if (found == object.end() || !found->is_number()) return NAN;
  return is_usable(found->get<double>()) ? found->get<double>() : NAN;
}

std::string word_at(const Json& object, const std::string& key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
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
  const Config known = Config::of_some({&run::seed_options, &run::train_options},
                                       settings_from_json(config, "config.json"));
  run.seed = known[run::kSeed];
  return static_cast<double>(known[run::kTotalSteps]);
}

/// A point takes the place of any at or after its step, as when a log was written again.
void append(std::vector<LoggedPoint>& curve, const LoggedPoint& point) {
  if (std::isnan(point.value)) return;
  while (!curve.empty() && curve.back().steps >= point.steps) curve.pop_back();
  curve.push_back(point);
}

/// `read_line` returns false for a line that is damaged.
template <class ReadLine>
void read_log(Run& run, const char* name, const ReadLine& read_line) {
  int damaged = 0;
  for (const std::string& line : split(read_file(run.folder / name), '\n')) {
    if (!trimmed(line).empty() && !read_line(line)) ++damaged;
  }
  if (damaged > 0) {
    run.remarks.push_back(text("Skipped {} of {}", counted(damaged, "damaged line"), name));
  }
}

void read_metrics(Run& run, const std::string& metric) {
  std::vector<LoggedPoint> training;
  read_log(run, "metrics.jsonl", [&](const std::string& line) {
    const Json figures = Json::parse(line, nullptr, false);
    const double steps = number_at(figures, "env_steps");
    if (std::isnan(steps) || steps < 0) return false;
    run.steps = steps;
    run.seconds = number_at(figures, "wall_s");
    for (const auto& [key, value] : figures.items()) {
      if (key.starts_with("eval/") || key.starts_with("train/")) {
        run.metrics.insert(key.substr(key.find('/') + 1));
      }
    }
    const double evaluated = number_at(figures, "eval/" + metric);
    append(run.curve, {steps, run.seconds, evaluated});
    append(training, {steps, run.seconds, number_at(figures, "train/" + metric)});
    return !std::isnan(evaluated) || !figures.contains("eval/" + metric);
  });
  if (!run.curve.empty() || training.empty()) return;
  run.curve = std::move(training);
  run.curve_is_training = true;
  run.remarks.emplace_back(
      "No evaluation was logged, so the curve is of training episodes, whose actions are sampled");
}

/// Lines are `steps,return`; for SMAC, HARL adds the win rate. Returns the fewest steps between
/// two.
double read_progress(Run& run, const std::string& metric) {
  double interval = INFINITY;
  read_log(run, "progress.txt", [&](const std::string& line) {
    std::vector<double> fields;
    for (const std::string& field : split(line, ',')) {
      fields.push_back(parse_number(field).value_or(NAN));
    }
    if (fields.size() < 2 || !std::ranges::all_of(fields, is_usable) || fields[0] < 0) return false;
    const double gap = fields[0] - (std::isnan(run.steps) ? 0 : run.steps);
    if (gap > 0) interval = std::min(interval, gap);
    run.steps = fields[0];
    const auto take = [&](const char* name, double value) {
      run.metrics.insert(name);
      if (metric == name) append(run.curve, {fields[0], NAN, value});
    };
    take("return", fields[1]);
    if (run.environment.starts_with("smac") && fields.size() > 2) take("win_rate", fields[2]);
    return true;
  });
  return interval;
}

/// HARL writes no summary, but a run of its has finished if no further evaluation was due.
void read_harl_run(Run& run, const std::string& metric, double planned_steps) {
  const double interval = has_file(run, "progress.txt") ? read_progress(run, metric) : NAN;
  run.finished = std::isnan(run.steps) || run.steps + interval > planned_steps;
  run.status = run.finished ? "finished" : "unfinished";
  if (!std::isnan(run.steps)) return;
  run.status = "unknown";
  run.remarks.emplace_back("HARL logged no evaluation, so it is only assumed to have finished");
}

void read_summary(Run& run) {
  run.status = "running or killed";
  if (!has_file(run, "summary.json")) return;
  run.status = "unknown";
  const Json summary = read_versioned(run, "summary.json");
  if (word_at(summary, "status").empty()) throw ConfigError("summary.json has no status");
  run.status = word_at(summary, "status");
  run.finished = run.status == "finished";
  run.task_name = word_at(summary, "task");
  run.return_is = word_at(summary, "return_is");
  run.steps = number_at(summary, "env_steps");
  run.seconds = number_at(summary, "train_seconds");
  const double threads = number_at(summary, "threads");
  if (threads >= 1 && threads < 1e6) {
    run.hardware = text("{} ({}, {})", word_at(summary, "device"), word_at(summary, "backend"),
                        counted(std::llround(threads), "thread"));
  }
  if (summary.contains("error")) run.remarks.push_back("Failed: " + word_at(summary, "error"));
}

void read_own_logs(Run& run, const std::string& metric) {
  if (has_file(run, "metrics.jsonl")) return read_metrics(run, metric);
  run.remarks.emplace_back("metrics.jsonl is missing, so there are no times");
  if (has_file(run, "progress.txt")) read_progress(run, metric);
}

}  // namespace

std::string Run::describe(const std::exception& error) const {
  return replaced(split(error.what(), '\n')[0], folder.string(), "RUN");
}

void Run::remark_on(const std::string& what, const std::exception& error) {
  remarks.push_back(text("{}: {}", what, describe(error)));
}

void read_run(Run& run, const std::string& metric) {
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
    attempt("The log is unreadable", [&] { read_harl_run(run, metric, planned_steps); });
  } else {
    attempt("The log is unreadable", [&] { read_own_logs(run, metric); });
    attempt("Not known to have finished", [&] { read_summary(run); });
  }
  if (run.curve.empty()) {
    run.remarks.push_back(text("No {} was logged, so there is no curve", metric));
  }
}

}  // namespace harl::report
