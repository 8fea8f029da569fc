// Methods compared across tasks, on normalised scores.
#pragma once

#include <string>
#include <vector>

#include "runners/report/read/study.hpp"
#include "runners/report/statistics/statistics.hpp"

namespace harl::report {

struct Standing {
  int method;
  int runs;
  Aggregates aggregates;
  /// At each of the comparison's thresholds.
  std::vector<Estimate> profile;
};

struct Improvement {
  int method;
  int rival;
  Estimate probability;
};

struct Comparison {
  std::vector<int> tasks;
  /// The highest interquartile mean comes first. Empty if no run has a score.
  std::vector<Standing> standings;
  /// Each method against those that stand below it. Of many methods, only the first is.
  std::vector<Improvement> improvements;
  std::vector<double> thresholds;
};

/// Compares the study's `compared` block, and adds to `notes` what that leaves out.
Comparison compare(const Study& study, std::vector<std::string>& notes);

}  // namespace harl::report
