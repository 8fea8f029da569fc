// What is checked before any job starts.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "runners/sweep/sweep.hpp"

namespace harl::sweep {

/// Sentences about jobs. One that holds for many is said once.
class Findings {
 public:
  void add(const std::string& job, const std::string& sentence);
  /// "JOB, JOB, JOB and 5 more: SENTENCE"
  std::vector<std::string> lines() const;
  /// If there are any, logs each as an error, and throws a ConfigError that ends with `advice`.
  void refuse(const std::string& advice) const;

 private:
  std::vector<std::pair<std::string, std::vector<std::string>>> jobs_by_sentence_;
};

/// Sets each variant up as `harl train --dry_run` does, once for all its seeds, and fills in its
/// `resolved`. Every fault is logged before the ConfigError is thrown.
void check_variants(Sweep& sweep);

/// A sentence on each option that a run was trained with and that `wanted` has otherwise. Options
/// that only say where and how fast it runs do not count.
std::vector<std::string> changed_options(const Json& saved, const Json& wanted);

}  // namespace harl::sweep
