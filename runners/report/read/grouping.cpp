// Decides which runs are seeds of one method on one task.
#include <algorithm>
#include <cctype>
#include <set>
#include <tuple>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "runners/report/read/study.hpp"
#include "runners/report/write/escape.hpp"

namespace harl::report {
namespace {

using Names = std::set<std::string>;
using Runs = std::vector<const Run*>;

/// Longer labels would crowd out the figures, so such methods are numbered.
constexpr size_t kLongestLabel = 48;

std::string value_of(const OptionValues& values, const std::string& name) {
  const auto found = values.find(name);
  return found == values.end() ? "unset" : found->second;
}

/// "lr=0.001 gamma=0.9".
std::string assignments(const OptionValues& values, const Names& names) {
  std::vector<std::string> parts;
  for (const std::string& name : names) parts.push_back(name + "=" + value_of(values, name));
  return join(parts, " ");
}

Names differing(const Runs& runs, OptionValues Run::* values) {
  Names names;
  for (const Run* run : runs) {
    for (const auto& [name, value] : run->*values) {
      if (value_of(runs[0]->*values, name) != value) names.insert(name);
    }
    for (const auto& [name, value] : runs[0]->*values) {
      if (!(run->*values).contains(name)) names.insert(name);
    }
  }
  return names;
}

/// Whatever any run knows of the task's name, or else what HARL's families call a scenario.
std::string task_name(const Runs& runs) {
  for (const Run* run : runs) {
    if (!run->task_name.empty()) return run->task_name;
  }
  for (const char* key : {"factory", "scenario", "map_name", "env_name", "task"}) {
    const auto found = runs[0]->task_options.find(key);
    if (found != runs[0]->task_options.end() && !found->second.empty()) return found->second;
  }
  return runs[0]->environment;
}

/// Runs that their sweeps call by several names keep their environment's.
std::string chosen_task_name(const Runs& runs) {
  Names names;
  for (const Run* run : runs) names.insert(run->task_name_in_sweep);
  names.erase("");
  return names.size() == 1 ? *names.begin() : task_name(runs);
}

Task describe_task(const Runs& runs) {
  Task task{.environment = runs[0]->environment};
  Names changed;
  for (const auto& [name, value] : runs[0]->changed_task_options) changed.insert(name);
  task.settings = assignments(runs[0]->task_options, changed);
  const auto knows = std::ranges::find_if(runs, [](auto* run) { return !run->return_is.empty(); });
  if (knows != runs.end()) {
    task.return_is = (*knows)->return_is;
  } else {
    task.return_is = runs[0]->from_harl ? "that of the team, as HARL logs it" : "not recorded";
  }
  return task;
}

Runs counted_among(Runs runs, const Request& request) {
  std::erase_if(runs, [&](const Run* run) { return !run->counts(request); });
  return runs;
}

/// A label for each task: its name, and what tells it from others of that name.
std::vector<std::string> task_labels(const std::vector<Runs>& tasks, const Request& request,
                                     std::string (*name_of)(const Runs&)) {
  std::map<std::string, Runs> namesakes;
  for (const Runs& own : tasks) namesakes[name_of(own)].push_back(own[0]);
  std::vector<std::string> labels;
  for (const Runs& own : tasks) {
    std::string& label = labels.emplace_back(name_of(own));
    const std::string& environment = own[0]->environment;
    Runs rivals = namesakes[label];
    if (own[0]->counts(request)) rivals = counted_among(rivals, request);
    if (std::erase_if(rivals, [&](auto* run) { return run->environment != environment; }) > 0) {
      label = text("{} {}", environment, label);
    }
    if (rivals.size() > 1) {
      label += " " + assignments(own[0]->task_options, differing(rivals, &Run::task_options));
    }
  }
  return labels;
}

/// Each task with its runs, in the order of their labels.
std::vector<std::pair<Task, Runs>> form_tasks(const std::vector<Run>& runs,
                                              const Request& request) {
  std::map<std::pair<std::string, OptionValues>, Runs> by_settings;
  for (const Run& run : runs) by_settings[{run.environment, run.task_options}].push_back(&run);
  std::vector<Runs> alike;
  alike.reserve(by_settings.size());
  for (auto& [settings, own] : by_settings) {
    // The first run stands for the task, so it is one that counts if any does.
    std::ranges::stable_partition(own, [&](const Run* run) { return run->counts(request); });
    alike.push_back(own);
  }
  const std::vector<std::string> labels = task_labels(alike, request, chosen_task_name);
  const std::vector<std::string> full_names = task_labels(alike, request, task_name);

  std::vector<std::pair<Task, Runs>> tasks;
  for (size_t index = 0; index < alike.size(); ++index) {
    Task task = describe_task(alike[index]);
    task.label = labels[index];
    task.full_name = full_names[index];
    tasks.emplace_back(std::move(task), alike[index]);
  }
  std::ranges::stable_sort(tasks, {}, [](const auto& entry) {
    return std::tie(entry.first.environment, entry.first.label);
  });
  return tasks;
}

std::string algorithm_label(const Run& run) {
  std::string label = run.algorithm;
  for (char& letter : label) letter = std::toupper(static_cast<unsigned char>(letter));
  return run.from_harl ? label + " (HARL)" : label;
}

/// The options in which the runs differ, and that tell methods apart.
Names telling_options(const Runs& runs, const Request& request) {
  Names names = differing(runs, &Run::options);
  std::erase_if(names, [&](const std::string& name) {
    return !changes_learning(name) && std::ranges::count(request.group_by, name) == 0;
  });
  return names;
}

/// Orders methods by algorithm and then by their options' values, numbers as numbers.
struct MethodKey {
  MethodKey(const Run& run, const Names& telling)
      : algorithm(algorithm_label(run)),
        names(telling),
        options(assignments(run.options, telling)) {
    for (const std::string& name : names) {
      const std::string value = value_of(run.options, name);
      const double number = parse_number(value).value_or(0);
      values.emplace_back(std::isnan(number) ? 0 : number, value);
    }
  }
  bool operator<(const MethodKey& other) const {
    return std::tie(is_uncounted, algorithm, names, values) <
           std::tie(other.is_uncounted, other.algorithm, other.names, other.values);
  }

  /// Methods without a run that counts come last, so the others keep their numbers and colours.
  bool is_uncounted = false;
  std::string algorithm;
  Names names;
  std::string options;
  std::vector<std::pair<double, std::string>> values;
};

/// For each algorithm, the options that tell its counted runs on some one task apart.
std::map<std::string, Names> options_by_algorithm(const std::vector<std::pair<Task, Runs>>& tasks,
                                                  const Request& request) {
  std::map<std::string, Names> telling;
  for (const auto& [task, runs] : tasks) {
    std::map<std::string, Runs> by_algorithm;
    for (const Run* run : counted_among(runs, request)) {
      by_algorithm[algorithm_label(*run)].push_back(run);
    }
    for (const auto& [algorithm, own] : by_algorithm) {
      telling[algorithm].merge(telling_options(own, request));
    }
  }
  return telling;
}

/// A run that does not count is also told by whatever sets it apart from those that do, or else
/// from its like.
std::map<const Run*, MethodKey> method_keys(const std::vector<std::pair<Task, Runs>>& tasks,
                                            const Request& request) {
  std::map<std::string, Names> telling = options_by_algorithm(tasks, request);
  std::map<const Run*, MethodKey> keys;
  std::set<MethodKey> counted_keys;
  for (const auto& [task, runs] : tasks) {
    std::map<MethodKey, Runs> alike;
    for (const Run* run : runs) alike[{*run, telling[algorithm_label(*run)]}].push_back(run);
    for (const auto& [key, own] : alike) {
      const Runs counting = counted_among(own, request);
      if (!counting.empty()) counted_keys.insert(key);
      for (const Run* run : own) {
        Names names = telling_options(counting.empty() ? own : Runs{counting[0], run}, request);
        names.insert(key.names.begin(), key.names.end());
        keys.emplace(run, MethodKey(*run, names));
      }
    }
  }
  for (auto& [run, key] : keys) key.is_uncounted = !counted_keys.contains(key);
  return keys;
}

/// Also gives each key its place among the methods.
std::vector<Method> label_methods(std::map<MethodKey, int>& keys) {
  std::set<std::pair<std::string, bool>> numbered;
  for (const auto& [key, index] : keys) {
    if (key.algorithm.size() + key.options.size() >= kLongestLabel) {
      numbered.emplace(key.algorithm, key.is_uncounted);
    }
  }
  std::vector<Method> methods;
  std::map<std::string, int> numbers;
  for (auto& [key, index] : keys) {
    index = static_cast<int>(methods.size());
    const std::string detail = numbered.contains({key.algorithm, key.is_uncounted})
                                   ? text("#{}", ++numbers[key.algorithm])
                                   : key.options;
    methods.push_back({key.algorithm + (key.names.empty() ? "" : " " + detail),
                       {key.names.begin(), key.names.end()}});
  }
  return methods;
}

/// Of runs with one seed it keeps the one that got furthest, and of those the last by name, which
/// with the usual folder names is the newest.
void add_group(Study& study, int task, int method, Runs runs) {
  std::ranges::sort(runs, std::greater(), [](const Run* run) {
    return std::tuple(-run->seed, run->finished, run->score_is_fresh,
                      std::isnan(run->steps) ? 0 : run->steps, run->name);
  });
  Group group{task, method};
  const Run* kept = nullptr;
  for (const Run* found : runs) {
    Run run = *found;
    if (kept != nullptr && kept->seed == run.seed) {
      run.remarks = {
          "Left out, as another run has the same task, method and seed. If they differ in "
          "something else, name it with --group_by, as in --group_by exp_name"};
      study.left_out.push_back(std::move(run));
      continue;
    }
    kept = found;
    const bool counts = run.counts(study.request);
    if (!run.finished) {
      run.remarks.emplace_back(counts ? "Unfinished, and counted as far as it got"
                                      : "Unfinished, so in no mean or score; "
                                        "--include_unfinished counts such runs");
    }
    (counts ? group.runs : group.unfinished).push_back(std::move(run));
  }
  study.groups.push_back(std::move(group));
}

void require_options(const std::vector<Run>& runs, const std::vector<std::string>& wanted) {
  Names known;
  for (const Run& run : runs) {
    for (const auto& [name, value] : run.options) known.insert(name);
  }
  for (const std::string& name : wanted) {
    if (known.contains(name)) continue;
    throw ConfigError(text("--group_by names {}, which is no option of a method; the nearest is {}",
                           in_quotes(name),
                           nearest(name, std::vector(known.begin(), known.end()))));
  }
}

void require_metric(const std::vector<Run>& runs, const std::string& metric) {
  Names known;
  for (const Run& run : runs) known.insert(run.metrics.begin(), run.metrics.end());
  if (known.empty() || known.contains(metric)) return;
  const bool is_logged =
      std::ranges::any_of(runs, [&](const Run& run) { return run.logged_keys.contains(metric); });
  throw ConfigError(text("unknown metric {}; choose from {}{}", in_quotes(metric),
                         to_bytes(characters(join(std::vector(known.begin(), known.end())))),
                         is_logged ? ". It is no score, but --curve draws it" : ""));
}

}  // namespace

Study make_study(std::vector<Run> runs, const Request& request) {
  require_metric(runs, request.metric);
  Study study{request};
  const auto is_empty = [](const Run& run) {
    return run.curve.empty() && run.chosen_curve.empty() && !run.score;
  };
  std::ranges::copy_if(runs, std::back_inserter(study.left_out), is_empty);
  std::erase_if(runs, is_empty);
  if (runs.empty()) {
    const Run& first = study.left_out.at(0);
    throw ConfigError(text("no run has a curve or a score. {}: {}", in_quotes(first.name),
                           to_bytes(characters(join(first.remarks, ". ")))));
  }
  require_options(runs, request.group_by);

  const auto tasks = form_tasks(runs, request);
  const auto keys = method_keys(tasks, request);
  std::map<MethodKey, int> methods;
  for (const auto& [run, key] : keys) methods.emplace(key, 0);
  study.methods = label_methods(methods);
  for (const auto& [task, own] : tasks) {
    std::map<int, Runs> by_method;
    for (const Run* run : own) by_method[methods.at(keys.at(run))].push_back(run);
    for (const auto& [method, seeds] : by_method) {
      add_group(study, static_cast<int>(study.tasks.size()), method, seeds);
    }
    study.tasks.push_back(task);
  }
  set_scales(study);
  return study;
}

}  // namespace harl::report
