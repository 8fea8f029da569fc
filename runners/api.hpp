// What `harl train`, `harl resume` and `harl eval` do, for a program of your own.
//
//   harl::Json summary = harl::train({.config = "spread.json", .options = {{"lr", 1e-3}}});
//   harl::Json result = harl::evaluate({.run_dir = summary["run_dir"]});
//
// `options` is a JSON object that counts as the command line does. Its keys are bare names or
// dotted paths, or it is nested as a config file is. Bad input is a `ConfigError`, and a run that
// fails is a `RunError`. Whatever the program's own `Registration` objects add can be used.
#pragma once

#include <filesystem>
#include <string>

#include <nlohmann/json.hpp>

#include "harl/core/config/json.hpp"
#include "harl/core/util/errors.hpp"
#include "runners/plugins/plugins.hpp"

namespace harl {

struct TrainRequest {
  /// A config file; without one, the defaults.
  std::filesystem::path config{};
  Json options{};
  /// It must be missing or empty. Without one, a new folder is made below `log_dir`.
  std::filesystem::path run_dir{};
  /// Checks everything, writes nothing, and returns the resolved config in place of a summary.
  bool dry_run = false;
  /// Whether SIGINT, SIGTERM and SIGHUP make this run and later ones save and return with the
  /// `status` "interrupted". It replaces the program's own handlers.
  bool catch_signals = false;
  /// Such as "1-8" or "3,5,9", to train those seeds at once, each in a folder below `run_dir`.
  std::string seeds{};
};

struct ResumeRequest {
  std::filesystem::path run_dir;
  Json options{};
  bool catch_signals = false;
};

struct EvaluateRequest {
  std::filesystem::path run_dir;
  int episodes = 100;
  /// The weights of the best evaluation, in place of the latest.
  bool best = false;
  /// Sampled actions, in place of the most likely.
  bool sampled = false;
  Json options{};
};

/// These two return the run's `summary.json`, with its folder as `run_dir`. For several seeds
/// they return what the command prints; if any fails, a RunError follows once the others have
/// ended.
Json train(const TrainRequest& request);
Json resume(const ResumeRequest& request);

/// Returns what `harl eval --json` prints.
Json evaluate(const EvaluateRequest& request);

}  // namespace harl
