// Puts on one scale only what was measured on one task, and is compared.
#include <set>

#include "harl/core/util/text.hpp"
#include "runners/report/read/study.hpp"

namespace harl::report {
namespace {

void note_changed_tasks(Study& study) {
  std::map<int, std::set<std::string>> changes;
  for (const Group& group : study.groups) {
    for (const Run& run : group.runs) {
      for (const auto& [name, value] : run.played_with) {
        changes[group.task].insert(text("{}={}", name, value));
      }
    }
  }
  for (const auto& [task, own] : changes) {
    study.tasks[task].played_with = join(std::vector(own.begin(), own.end()), " ");
  }
}

void drop_logged_scores(Group& group) {
  for (Run& run : group.runs) {
    if (!run.score || run.score_is_fresh) continue;
    run.score.reset();
    run.remarks.emplace_back(
        "The logged score is not used, since the other runs were scored on a changed task");
  }
}

void widen_range(Task& task, const Run& run) {
  const auto include = [&](double value) {
    task.lowest = std::fmin(task.lowest, value);
    task.highest = std::fmax(task.highest, value);
  };
  include(run.score.value_or(NAN));
  if (run.curve_is_training || !task.played_with.empty()) return;
  for (const LoggedPoint& point : run.curve) include(point.value);
}

}  // namespace

void set_scales(Study& study) {
  note_changed_tasks(study);
  for (Group& group : study.groups) {
    if (!study.tasks[group.task].played_with.empty()) drop_logged_scores(group);
  }
  study.compared = study.largest_block(&Group::has_score);
  for (const int task : study.compared.tasks) {
    for (const int method : study.compared.methods) {
      for (const Run& run : study.find(task, method)->runs) widen_range(study.tasks[task], run);
    }
  }
}

}  // namespace harl::report
