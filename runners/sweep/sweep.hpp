// What a sweep file asks for.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harl/core/config/settings.hpp"

namespace harl::sweep {

/// The version of sweep files, of a sweep's folder and of its ranking.
constexpr int kSweepVersion = 1;
constexpr size_t kMostJobs = 20'000;

/// What settings are ranked by.
struct Objective {
  enum class Kind { kFigure, kSecondsToStopReturn, kStepsToStopReturn };

  bool is_cost() const { return kind != Kind::kFigure; }

  /// As the file has it.
  std::string name = "return";
  Kind kind = Kind::kFigure;
  bool minimize = false;
  /// How many of the newest values are averaged.
  int last = 1;
};

struct Halving {
  /// Fractions of `num_env_steps`, or seconds of training. Empty without halving.
  std::vector<double> rungs;
  bool in_seconds = false;
  /// The share of settings that goes on from each rung.
  double keep = 0.5;
};

/// What checking a variant has found out.
struct Resolved {
  std::shared_ptr<const Json> config;
  int64_t total_steps = 0;
  /// The logged figure that the objective reads, and the steps between its values.
  std::string figure;
  int64_t figure_period = 1;
  std::optional<double> stop_return;
  /// "greedy" or "sampled", if the figure comes from episodes.
  std::string actions;
};

/// A task, an algorithm and a setting of the swept options. It has a job for each seed.
struct Variant {
  std::string name() const { return task + "/" + algo + "/" + setting; }

  /// Each is safe as a folder's name.
  std::string task;
  std::string algo;
  std::string setting;
  /// The task and the setting in the user's own words.
  std::string task_label;
  std::string setting_label;
  /// Whether the file gives the task a `name`.
  bool task_is_named = false;
  /// The options that the grid and the draws gave it.
  Settings swept;
  /// All but the seed.
  Settings settings;
  std::vector<int64_t> seeds;
  /// Why its config file could not be read, if it could not.
  std::string fault;
  Resolved resolved;
};

struct Job {
  std::string name() const { return variant->name() + "/seed-" + std::to_string(seed); }
  Settings settings() const;

  const Variant* variant;
  int64_t seed;
};

/// The variants of one task and algorithm, which halving compares with each other.
using Contest = std::vector<const Variant*>;

/// Part `index` of `count`, from 1.
struct Shard {
  int index = 1;
  int count = 1;
};

struct Sweep {
  bool halves() const { return !halving.rungs.empty(); }
  std::vector<Contest> contests() const;
  /// Jobs are dealt out in turn; with halving, whole contests are.
  std::vector<Job> jobs(Shard shard = {}) const;
  /// The most shards that all have something to do.
  int most_shards() const;

  /// From the file's name, and safe as a folder's.
  std::string name;
  std::vector<Variant> variants;
  Objective objective;
  Halving halving;
};

}  // namespace harl::sweep
