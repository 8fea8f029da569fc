#include "runners/report/write/marl_eval.hpp"

#include <algorithm>
#include <set>

#include <nlohmann/json.hpp>

#include "harl/core/util/text.hpp"
#include "runners/report/statistics/curves.hpp"
#include "runners/report/statistics/scoring.hpp"
#include "runners/report/write/escape.hpp"

namespace harl::report {
namespace {

std::vector<const Run*> complete_runs(const Group& group) {
  std::vector<const Run*> runs = group.curve_runs();
  std::erase_if(runs, [](const Run* run) { return !run->score; });
  return runs;
}

/// marl-eval ignores letter case, and refuses commas.
std::string free_key(const Json& object, const std::string& label) {
  const std::string plain = replaced(to_bytes(characters(label)), ",", ";");
  std::vector<std::string> taken;
  for (const auto& [key, value] : object.items()) taken.push_back(key);
  std::string key = plain;
  for (int number = 2; find_name(key, taken); ++number) key = text("{} ({})", plain, number);
  return key;
}

/// One environment's part of the file.
class Part {
 public:
  Part(const Study& study, const std::string& environment) : study_(study) {
    const auto belongs = [&](const Group& group) {
      return study.tasks[group.task].environment == environment && !group.runs.empty();
    };
    const auto is_complete = [&](const Group& group) {
      return belongs(group) && !complete_runs(group).empty();
    };
    block_ = study.largest_block(is_complete);
    for (const int task : block_.tasks) {
      for (const int method : block_.methods) {
        run_count_ = std::min(run_count_, complete_runs(*study.find(task, method)).size());
      }
    }
    for (const int task : block_.tasks) grids_[task] = grid_of(task);
    std::erase_if(block_.tasks, [&](int task) { return grids_[task].empty(); });
    for (const int task : block_.tasks) step_count_ = std::min(step_count_, grids_[task].size());
    const std::vector<std::string> missing =
        study.outside(block_, belongs, is_complete, "run with both a curve and a score");
    if (!missing.empty()) changes_.insert("leaves out " + some_of(missing));
  }

  Json to_json() {
    Json tasks = Json::object();
    for (const int task : block_.tasks) {
      const std::vector<double> grid = thinned(grids_[task], step_count_);
      Json methods = Json::object();
      for (const int method : block_.methods) {
        methods[free_key(methods, method_name(method))] =
            group_json(*study_.find(task, method), grid);
      }
      tasks[free_key(tasks, study_.tasks[task].label)] = methods;
    }
    return tasks;
  }

  /// Complete once `to_json` has run.
  std::vector<std::string> changes() const { return {changes_.begin(), changes_.end()}; }

 private:
  /// The file has no place for a note, so the name tells of scores that are not as asked.
  std::string method_name(int method) const {
    const bool is_logged = std::ranges::any_of(
        block_.tasks, [&](int task) { return is_marked(study_, *study_.find(task, method)); });
    return study_.methods[method].label + (is_logged ? " (has logged scores)" : "");
  }

  std::vector<double> grid_of(int task) const {
    std::vector<Curve> curves;
    for (const int method : block_.methods) {
      const std::vector<const Run*> runs = complete_runs(*study_.find(task, method));
      for (size_t index = 0; index < run_count_; ++index) {
        curves.push_back(curve_of(runs[index]->curve, Against::kSteps));
      }
    }
    return common_grid(curves);
  }

  Json group_json(const Group& group, const std::vector<double>& grid) {
    if (group.runs.size() > run_count_) {
      changes_.insert(text("keeps only {} of each method", counted(run_count_, "seed")));
    }
    const std::string& metric = study_.request.metric;
    const std::vector<const Run*> runs = complete_runs(group);
    Json all = Json::object();
    for (size_t index = 0; index < run_count_; ++index) {
      const Curve curve = curve_of(runs[index]->curve, Against::kSteps);
      if (curve.x != grid) {
        changes_.insert(text("interpolates each curve at {}", counted(std::ssize(grid), "step")));
      }
      Json& steps = all[text("run_{}", index + 1)];
      for (size_t step = 0; step < grid.size(); ++step) {
        steps[text("step_{}", step + 1)] = {{"step_count", std::llround(grid[step])},
                                            {metric, Json::array({curve.at(grid[step])})}};
      }
      steps["absolute_metrics"][metric] = Json::array({*runs[index]->score});
    }
    return all;
  }

  const Study& study_;
  Block block_;
  size_t run_count_ = SIZE_MAX;
  size_t step_count_ = SIZE_MAX;
  std::map<int, std::vector<double>> grids_;
  std::set<std::string> changes_;
};

}  // namespace

std::string marl_eval_json(const Study& study, std::vector<std::string>& notes) {
  std::set<std::string> environments;
  for (const Task& task : study.tasks) environments.insert(task.environment);
  Json document = Json::object();
  for (const std::string& environment : environments) {
    Part part(study, environment);
    const Json tasks = part.to_json();
    if (!tasks.empty()) document[free_key(document, environment)] = tasks;
    if (part.changes().empty()) continue;
    notes.push_back(text("marl-eval needs equal shapes, so for {} its file {}.", environment,
                         join(part.changes(), "; ")));
  }
  if (std::ranges::any_of(study.tasks, [](auto& task) { return !task.played_with.empty(); })) {
    notes.emplace_back(
        "In the file for marl-eval, absolute_metrics are of the changed task and the steps are "
        "not, so do not let it normalise them together.");
  }
  return json_text(document) + "\n";
}

}  // namespace harl::report
