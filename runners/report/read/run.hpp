// What a report knows of one run folder, ours or HARL's.
#pragma once

#include <cmath>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runners/report/read/metrics_log.hpp"
#include "runners/report/request.hpp"

namespace harl::report {

/// Values as text, by bare name. The parts of an object are apart, as "kwargs.size".
using OptionValues = std::map<std::string, std::string>;

struct Run {
  /// The error's message without the folder's path, which a page's readers need not learn.
  std::string describe(const std::exception& error) const;
  /// Adds the remark "WHAT: ERROR".
  void remark_on(const std::string& what, const std::exception& error);

  bool counts(const Request& request) const { return finished || request.include_unfinished; }

  std::filesystem::path folder;
  /// The path from the folder that holds all of the report's runs.
  std::string name;
  /// False if the config is unreadable. Then only the name and the remarks mean anything.
  bool readable = false;
  bool from_harl = false;
  std::string algorithm;
  std::string environment;
  int64_t seed = 0;

  /// The environment's options that have an effect, and those of them that are not defaults.
  OptionValues task_options;
  OptionValues changed_task_options;
  /// All others.
  OptionValues options;
  /// Of the options whose default depends on the config's version, those that had no effect.
  /// Only a summary that was written with version 2 tells.
  std::optional<std::set<std::string>> idle_rules;
  /// These four are empty where nothing records them.
  std::string task_name;
  std::string task_name_in_sweep;
  std::string return_is;
  std::string hardware;

  std::string status = "damaged";
  bool finished = false;
  double steps = NAN;
  double seconds = NAN;
  LoggedCurve curve;
  /// Whether the curve is of training episodes, for want of evaluations.
  bool curve_is_training = false;
  /// Whether the log has lost the curve's last point for good.
  bool curve_lacks_its_end = false;
  /// Of the request's `curve`, if it has one.
  LoggedCurve chosen_curve;
  /// Whether the logged evaluations sampled their actions.
  bool log_is_sampled = false;
  std::optional<double> score;
  bool score_is_fresh = false;
  bool score_is_sampled = false;
  /// The config that gave a fresh score, if there were overrides.
  std::shared_ptr<const Json> played_config;
  /// The task's options that the overrides changed for that score.
  OptionValues played_with;
  /// The figures that it logged, or that its weights could be scored by.
  std::set<std::string> metrics;
  /// Every key of its log.
  std::set<std::string> logged_keys;

  /// What a reader should know. Each is a sentence without its full stop.
  std::vector<std::string> remarks;
};

/// The runs at or below the places, each once and in the order of their paths, with only `folder`
/// and `name` set. A place without any is a ConfigError. Unreadable folders are added to `notes`.
std::vector<Run> find_runs(const std::vector<std::filesystem::path>& places,
                           std::vector<std::string>& notes);

/// Reads who the run is, how it ended and its curve. It runs no code that the folder names.
void read_run(Run& run, const Request& request);

/// Plays fresh episodes, or else takes the last logged evaluation and says why.
void score_run(Run& run, const Request& request);

/// Where some of a task's runs have played greedily and others by sampling, as their configs say,
/// the others play again greedily. The runs are scored and resolved.
void score_alike(std::vector<Run>& runs, const Request& request);

/// The bytes of a clip of the run's latest weights.
std::string film_run(const Run& run, const Request& request);

/// Fills in the options, with the defaults of those that the config leaves out.
void resolve_options(Run& run);

/// Keeps runs of two config versions from differing in an option that has no effect on their task.
void level_idle_rules(std::vector<Run>& runs);

/// Whether an option can change what a run learns or scores, and so tells methods apart.
bool changes_learning(const std::string& option);

}  // namespace harl::report
