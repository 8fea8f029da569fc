#include "runners/report/read/study.hpp"

#include <algorithm>
#include <cctype>
#include <set>
#include <tuple>

#include "harl/core/util/text.hpp"
#include "runners/report/write/escape.hpp"

namespace harl::report {

double Task::normalised(double score) const {
  return highest > lowest ? (score - lowest) / (highest - lowest) : 0;
}

std::vector<double> Group::scores() const {
  std::vector<double> found;
  for (const Run& run : runs) {
    if (run.score) found.push_back(*run.score);
  }
  return found;
}

std::vector<const Run*> Group::curve_runs() const {
  std::vector<const Run*> evaluated;
  std::vector<const Run*> others;
  for (const Run& run : runs) {
    if (!run.curve.empty()) (run.curve_is_training ? others : evaluated).push_back(&run);
  }
  return evaluated.empty() ? others : evaluated;
}

const Group* Study::find(int task, int method) const {
  const auto found = std::ranges::find(groups, std::pair(task, method), [](const Group& group) {
    return std::pair(group.task, group.method);
  });
  return found == groups.end() ? nullptr : &*found;
}

std::span<const Group> Study::groups_of(int task) const {
  return std::ranges::equal_range(groups, task, {}, &Group::task);
}

const LoggedCurve& Study::shown_curve(const Run& run) const {
  return request.curve.empty() ? run.curve : run.chosen_curve;
}

std::vector<const Run*> Study::shown_runs(const Group& group) const {
  if (request.curve.empty()) return group.curve_runs();
  std::vector<const Run*> runs;
  for (const Run& run : group.runs) {
    if (!run.chosen_curve.empty()) runs.push_back(&run);
  }
  return runs;
}

Block Study::largest_block(const std::function<bool(const Group&)>& usable) const {
  std::map<int, std::vector<int>> tasks_of;
  for (const Group& group : groups) {
    if (usable(group)) tasks_of[group.method].push_back(group.task);
  }
  // The tasks that one method has, that two share, or that all share.
  std::set<std::vector<int>> candidates;
  const auto shared = [](const std::vector<int>& a, const std::vector<int>& b) {
    std::vector<int> both;
    std::ranges::set_intersection(a, b, std::back_inserter(both));
    return both;
  };
  std::vector<int> everyones = tasks_of.empty() ? std::vector<int>() : tasks_of.begin()->second;
  for (const auto& [method, own] : tasks_of) {
    everyones = shared(everyones, own);
    for (const auto& [rival, theirs] : tasks_of) candidates.insert(shared(own, theirs));
  }
  candidates.insert(everyones);
  candidates.erase(std::vector<int>());

  const auto merit = [](const Block& block) {
    return std::tuple(block.methods.size() > 1, block.methods.size() * block.tasks.size(),
                      block.tasks.size());
  };
  Block best;
  for (const std::vector<int>& candidate : candidates) {
    Block block{candidate};
    for (const auto& [method, own] : tasks_of) {
      if (std::ranges::includes(own, candidate)) block.methods.push_back(method);
    }
    if (merit(block) > merit(best)) best = std::move(block);
  }
  return best;
}

std::vector<std::string> Study::outside(const Block& block,
                                        const std::function<bool(const Group&)>& wanted,
                                        const std::function<bool(const Group&)>& usable,
                                        const std::string& need) const {
  std::set<int> other_tasks;
  std::set<int> other_methods;
  for (const Group& group : groups) {
    if (!wanted(group)) continue;
    if (std::ranges::count(block.tasks, group.task) == 0) other_tasks.insert(group.task);
    if (std::ranges::count(block.methods, group.method) == 0) other_methods.insert(group.method);
  }
  std::vector<std::string> entries;
  // For each thing that is lacking, who or where.
  std::map<std::string, std::vector<std::string>> lacks;
  const auto check = [&](const Group* group, const std::string& name) {
    if (group == nullptr) {
      lacks["run"].push_back(name);
    } else if (!usable(*group)) {
      lacks[group->runs.empty() ? "finished run" : need].push_back(name);
    }
  };
  const auto add_entry = [&](const std::string& name, const char* link) {
    std::vector<std::string> reasons;
    reasons.reserve(lacks.size());
    for (const auto& [what, names] : lacks) {
      reasons.push_back(text("no {} {} {}", what, link, some_of(names)));
    }
    entries.push_back(reasons.empty() ? name : text("{} ({})", name, join(reasons, "; ")));
    lacks.clear();
  };
  for (const int method : other_methods) {
    for (const int task : block.tasks) check(find(task, method), tasks[task].label);
    add_entry(methods[method].label, "on");
  }
  for (const int task : other_tasks) {
    for (const int method : block.methods) check(find(task, method), methods[method].label);
    add_entry(tasks[task].label, "of");
  }
  return entries;
}

std::string Study::label(const Group& group) const {
  return text("{} on {}", methods[group.method].label, tasks[group.task].label);
}

std::string Study::metric_label(const Task& task) const {
  if (request.metric == "return" && task.return_is.starts_with("that of the team")) {
    return "Team return";
  }
  if (request.metric.find('/') != std::string::npos) return request.metric;
  std::string words = replaced(request.metric, "_", " ");
  words[0] = std::toupper(static_cast<unsigned char>(words[0]));
  return words;
}

std::string some_of(std::span<const std::string> names) {
  constexpr size_t kMost = 6;
  if (names.size() <= kMost) return join(names);
  return text("{} and {} more", join(names.first(kMost - 1)), names.size() - kMost + 1);
}

}  // namespace harl::report
