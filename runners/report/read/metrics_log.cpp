#include "runners/report/read/metrics_log.hpp"

#include <algorithm>
#include <fstream>
#include <optional>

#include <fnmatch.h>
#include <nlohmann/json.hpp>

#include "harl/core/util/text.hpp"
#include "runners/report/statistics/statistics.hpp"
#include "runners/report/write/escape.hpp"

namespace harl::report {
namespace {

namespace fs = std::filesystem;

/// Closed unless it is a plain file, since reading a pipe could take for ever.
std::ifstream open_log(const fs::path& file) {
  std::error_code missing;
  return fs::is_regular_file(file, missing) ? std::ifstream(file) : std::ifstream();
}

/// Nothing if the line lacks the metric, and NaN if it has no number for it.
std::optional<double> value_of(const Json& line, const std::string& metric) {
  if (line.contains(metric)) return number_at(line, metric);
  std::vector<double> values;
  for (const auto& member : line.items()) {
    if (is_metric(metric, member.key())) values.push_back(number_at(line, member.key()));
  }
  return values.empty() ? std::nullopt : std::optional(mean(values));
}

/// Returns the steps that have a line.
std::set<double> read_lines(std::ifstream& file, MetricsLog& log) {
  std::set<double> logged;
  int damaged = 0;
  for (std::string words; std::getline(file, words);) {
    if (trimmed(words).empty()) continue;
    const Json line = Json::parse(words, nullptr, false);
    const double steps = number_at(line, "env_steps");
    if (std::isnan(steps) || steps < 0) {
      ++damaged;
      continue;
    }
    logged.insert(steps);
    log.steps = steps;
    log.seconds = number_at(line, "wall_s");
    for (const auto& member : line.items()) log.keys.insert(member.key());
    bool is_whole = true;
    for (auto& [metric, curve] : log.curves) {
      const std::optional<double> value = value_of(line, metric);
      if (!value) continue;
      append(curve, {steps, log.seconds, *value});
      is_whole = is_whole && !std::isnan(*value);
    }
    if (!is_whole) ++damaged;
  }
  if (damaged > 0) {
    log.faults.push_back(text("Skipped {} of metrics.jsonl", counted(damaged, "damaged line")));
  }
  return logged;
}

/// A line without its end may have lost digits.
LoggedCurve whole_lines_of_progress(const fs::path& run) {
  LoggedCurve curve;
  std::ifstream file = open_log(run / "progress.txt");
  for (std::string line; std::getline(file, line) && !file.eof();) {
    const std::vector<std::string> fields = split(line, ',');
    if (fields.size() != 2) continue;
    const double steps = parse_number(fields[0]).value_or(NAN);
    const double value = parse_number(fields[1]).value_or(NAN);
    if (is_usable(steps) && steps >= 0 && is_usable(value)) append(curve, {steps, NAN, value});
  }
  return curve;
}

/// What a summary says that the log must hold.
struct Expected {
  Expected(const Json& summary, double period)
      : steps(number_at(summary, "env_steps")), last_return(number_at(summary, "eval_return")) {
    const std::string status = word_at(summary, "status");
    // A run may fail, or be interrupted, between an update and its line.
    const bool lacks_last = status == "failed" || summary.contains("evaluation_is_due");
    if (period > 0) lines = std::floor((steps - (lacks_last ? 1 : 0)) / period);
    last_line = status == "finished" ? steps : lines * period;
  }

  double steps;
  double last_return;
  /// At multiples of the period.
  double lines = 0;
  double last_line = NAN;
};

/// Adds to the evaluations those that only the other files have. Returns how many those are.
int restore(LoggedCurve& curve, const LoggedCurve& progress, const Expected& expected,
            bool has_lost_its_end) {
  std::map<double, LoggedPoint> points;
  for (const LoggedPoint& point : curve) points.emplace(point.steps, point);
  for (const LoggedPoint& point : progress) points.emplace(point.steps, point);
  const bool has_last = !points.empty() && points.rbegin()->second.value == expected.last_return;
  if (has_lost_its_end && !has_last && !std::isnan(expected.last_return)) {
    points.emplace(expected.last_line, LoggedPoint{expected.last_line, NAN, expected.last_return});
  }
  const auto restored = static_cast<int>(points.size() - curve.size());
  curve.clear();
  for (const auto& [steps, point] : points) curve.push_back(point);
  return restored;
}

}  // namespace

void append(LoggedCurve& curve, const LoggedPoint& point) {
  if (std::isnan(point.value)) return;
  while (!curve.empty() && curve.back().steps >= point.steps) curve.pop_back();
  curve.push_back(point);
}

double number_at(const Json& object, const std::string& key) {
  const auto found = object.find(key);
  if (found == object.end() || !found->is_number()) return NAN;
  return is_usable(found->get<double>()) ? found->get<double>() : NAN;
}

std::string word_at(const Json& object, const std::string& key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

bool is_metric(const std::string& metric, const std::string& key) {
  return metric == key ||
         fnmatch(metric.c_str(), key.c_str(), FNM_PATHNAME | FNM_NOESCAPE | FNM_CASEFOLD) == 0;
}

MetricsLog read_metrics_log(const fs::path& run, const std::vector<std::string>& metrics,
                            const Json& summary, double period) {
  MetricsLog log;
  for (const std::string& metric : metrics) log.curves[metric] = {};
  std::ifstream file = open_log(run / "metrics.jsonl");
  const std::set<double> logged = read_lines(file, log);
  // While a run goes on, its files are not all equally far.
  if (file.is_open() && !summary.is_object()) return log;

  const Expected expected(summary, period);
  LoggedCurve progress = whole_lines_of_progress(run);
  std::erase_if(progress, [&](const LoggedPoint& point) { return point.steps > expected.steps; });
  const double end = logged.empty() ? 0 : *logged.rbegin();
  log.has_lost_its_end =
      end < expected.last_line || (!progress.empty() && end < progress.back().steps);
  const auto is_due = [&](double steps) {
    return steps > 0 && steps <= expected.lines * period && std::fmod(steps, period) == 0;
  };
  const auto is_lost = [&](const LoggedPoint& point) { return !logged.contains(point.steps); };
  if (!file.is_open()) {
    log.faults.emplace_back("metrics.jsonl is missing or unreadable, so there are no times");
  } else if (log.has_lost_its_end) {
    log.faults.push_back(
        text("metrics.jsonl ends at step {:.0f} of the run's {:.0f}", end, expected.steps));
  } else if (static_cast<double>(std::ranges::count_if(logged, is_due)) < expected.lines ||
             std::ranges::any_of(progress, is_lost)) {
    log.faults.emplace_back("metrics.jsonl has lost lines before its end");
  }

  for (auto& [metric, curve] : log.curves) {
    if (!equal_ignoring_case(metric, "eval/return")) continue;
    // A program that saves a trainer writes no log at all, and may have evaluated at any step.
    const bool has_log = file.is_open() || !progress.empty();
    const int restored = restore(curve, progress, expected, has_log && end < expected.last_line);
    if (restored == 0) continue;
    log.keys.insert("eval/return");
    log.faults.push_back(text("Restored {} of eval/return from progress.txt and summary.json",
                              counted(restored, "value")));
  }
  return log;
}

}  // namespace harl::report
