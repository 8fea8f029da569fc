// Runs, grouped into tasks and methods.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "runners/report/read/run.hpp"

namespace harl::report {

/// An environment with its settings.
struct Task {
  /// From 0 at `lowest` to 1 at `highest`; 0 if they are equal.
  double normalised(double score) const;

  std::string label;
  /// The label that it has without a name from a sweep or from the user, with its version.
  std::string full_name;
  std::string environment;
  /// Those that are not defaults.
  std::string settings;
  std::string return_is;
  /// What overrides changed for the final scores, as "max_cycles=100". If they changed anything,
  /// scores cannot be compared with logged evaluations.
  std::string played_with;
  /// Of the compared methods' scores, and of logged evaluations that are of the same task. NaN if
  /// the task is not compared.
  double lowest = NAN;
  double highest = NAN;
};

/// An algorithm, with the values of those options in which its counted runs on some one task
/// differ. A run that does not count joins a method that it is like, or else makes its own.
struct Method {
  std::string label;
  std::vector<std::string> options;
};

/// The runs of one method on one task, in the order of their seeds, which all differ.
struct Group {
  std::vector<double> scores() const;
  bool has_score() const { return !scores().empty(); }
  /// Those of `runs` that make the mean curve. Training returns are not mixed with evaluations.
  std::vector<const Run*> curve_runs() const;

  int task;
  int method;
  std::vector<Run> runs;
  /// They are drawn, but count nowhere.
  std::vector<Run> unfinished;
};

/// Methods that all have results on the same tasks.
struct Block {
  std::vector<int> tasks;
  std::vector<int> methods;
};

struct Study {
  /// Null if the method has no run on the task.
  const Group* find(int task, int method) const;
  std::span<const Group> groups_of(int task) const;
  /// What the figures of curves show of a run, before smoothing.
  const LoggedCurve& shown_curve(const Run& run) const;
  /// Those of a group's runs whose shown curves make its mean.
  std::vector<const Run*> shown_runs(const Group& group) const;
  /// The block of the most groups that are `usable`. One that compares methods beats any that
  /// does not.
  Block largest_block(const std::function<bool(const Group&)>& usable) const;
  /// The tasks and methods that have `wanted` groups but are outside the block, each with its
  /// reason, as "MAPPO (no run on 3m)". `need` is what makes a group `usable`, as "score".
  std::vector<std::string> outside(const Block& block,
                                   const std::function<bool(const Group&)>& wanted,
                                   const std::function<bool(const Group&)>& usable,
                                   const std::string& need) const;
  /// "HAPPO on 3m".
  std::string label(const Group& group) const;
  /// "Team return", "Win rate".
  std::string metric_label(const Task& task) const;

  Request request;
  std::vector<Task> tasks;
  std::vector<Method> methods;
  /// By task, then by method.
  std::vector<Group> groups;
  std::vector<Run> left_out;
  /// What is compared across tasks: the largest block that has scores.
  Block compared;
};

/// `runs` are read, scored and resolved. Without a usable one it is a ConfigError.
Study make_study(std::vector<Run> runs, const Request& request);

/// The last step of `make_study`: which scores are of one task, what is compared, and from where to
/// where each task's scores are normalised.
void set_scales(Study& study);

/// Applies the request's labels, and returns a phrase on each that is not the full name. A label
/// that matches nothing is added to `notes`; two tasks or two methods of one name are a
/// ConfigError.
std::vector<std::string> relabel(Study& study, std::vector<std::string>& notes);

/// Sentences on all that makes the study's runs less than complete and alike.
std::vector<std::string> caveats(const Study& study);

/// "a, b, c and 4 more".
std::string some_of(std::span<const std::string> names);

}  // namespace harl::report
