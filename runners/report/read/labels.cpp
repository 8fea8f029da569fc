// The names that a user gives to tasks and methods.
#include <algorithm>
#include <set>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "runners/report/read/study.hpp"

namespace harl::report {
namespace {

void note_merged_names(const Study& study, std::vector<std::string>& notes) {
  for (int task = 0; task < std::ssize(study.tasks); ++task) {
    std::set<std::string> names;
    for (const Group& group : study.groups_of(task)) {
      for (const Run& run : group.runs) names.insert(run.task_name_in_sweep);
    }
    names.erase("");
    if (names.size() < 2) continue;
    notes.push_back(text("The sweep's tasks {} have one environment, so they are shown as one, {}.",
                         join(std::vector(names.begin(), names.end())), study.tasks[task].label));
  }
}

}  // namespace

std::vector<std::string> relabel(Study& study, std::vector<std::string>& notes) {
  const std::map<std::string, std::string>& labels = study.request.labels;
  std::vector<std::string> originals;
  std::vector<std::string> changes;
  // A task that its sweep has named answers to its full name too.
  const auto rename = [&](auto& things, auto full_name, std::string_view kind) {
    std::multiset<std::string> names;
    for (auto& thing : things) {
      const std::string full = thing.*full_name;
      originals.insert(originals.end(), {thing.label, full});
      auto found = labels.find(thing.label);
      if (found == labels.end()) found = labels.find(full);
      if (found != labels.end()) thing.label = found->second;
      if (thing.label != full) changes.push_back(text("{} stands for {}", thing.label, full));
      names.insert(thing.label);
    }
    for (const auto& [original, name] : labels) {
      if (names.count(name) < 2) continue;
      throw ConfigError(text("--labels would call two {} {}", kind, in_quotes(name)));
    }
  };
  rename(study.tasks, &Task::full_name, "tasks");
  rename(study.methods, &Method::label, "methods");
  note_merged_names(study, notes);
  if (!study.request.curve.empty()) originals.push_back(study.request.curve);
  for (const auto& [original, name] : labels) {
    if (std::ranges::count(originals, original) > 0) continue;
    notes.push_back(text("--labels names {}, which is no task or method here; the nearest is {}.",
                         in_quotes(original), nearest(original, originals)));
  }
  return changes;
}

}  // namespace harl::report
