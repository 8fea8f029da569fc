// Reads a run's metrics.jsonl for sweeps and reports, and says what is wrong with it.
#pragma once

#include <cmath>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "harl/core/config/json.hpp"

namespace harl::report {

struct LoggedPoint {
  double steps;
  /// NaN where the log has no times.
  double seconds;
  double value;
};

/// In increasing order of steps.
using LoggedCurve = std::vector<LoggedPoint>;

/// A point takes the place of any at or after its step, as when a log was written again.
void append(LoggedCurve& curve, const LoggedPoint& point);

/// NaN unless the object has a usable number there.
double number_at(const Json& object, const std::string& key);
std::string word_at(const Json& object, const std::string& key);

/// Whether the key is the metric, letter case aside. A `*` stands for any part between slashes.
bool is_metric(const std::string& metric, const std::string& key);

struct MetricsLog {
  /// For each metric that was asked for. One that means several keys is their mean.
  std::map<std::string, LoggedCurve> curves;
  /// All that it has.
  std::set<std::string> keys;
  /// Of its last line.
  double steps = NAN;
  double seconds = NAN;
  /// Whether the run went on after the last line that is left. `eval/return` may yet be whole.
  bool has_lost_its_end = false;
  /// Each is a sentence without its full stop.
  std::vector<std::string> faults;
};

/// Holds the log against the run's `summary`, if that is an object, and restores lost values of
/// `eval/return` from there and from progress.txt. `period` is the steps from one value of the
/// metrics to the next, or 0 if that is not known.
MetricsLog read_metrics_log(const std::filesystem::path& run,
                            const std::vector<std::string>& metrics, const Json& summary,
                            double period = 0);

}  // namespace harl::report
