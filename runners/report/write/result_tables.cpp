#include "runners/report/write/result_tables.hpp"

#include <algorithm>
#include <set>

#include "harl/core/util/text.hpp"
#include "runners/report/statistics/scoring.hpp"

namespace harl::report {
namespace {

using Kind = Column::Kind;

constexpr int kShareDecimals = 3;

const Column task_column{"task", "Task"};
const Column method_column{"method", "Method"};

Cell whole(auto number) { return {{static_cast<double>(number)}, 0}; }

/// About four digits of the task's largest final score.
int decimals_of(const Study& study, int task) {
  double largest = 0;
  for (const Group& group : study.groups) {
    if (group.task != task) continue;
    for (const double score : group.scores()) largest = std::max(largest, std::abs(score));
  }
  if (largest == 0) return 0;
  const int magnitude = static_cast<int>(std::floor(std::log10(largest)));
  return std::clamp(magnitude < 0 ? 2 - magnitude : 3 - magnitude, 0, 12);
}

Cell final_cell(const Study& study, const Group* group) {
  if (group == nullptr || group->scores().empty()) return {};
  const Estimate estimate = estimate_mean(group->scores());
  int rivals = 0;
  bool is_highest = true;
  for (const Group& other : study.groups) {
    if (other.task != group->task || &other == group || other.scores().empty()) continue;
    ++rivals;
    is_highest = is_highest && mean(other.scores()) <= estimate.value;
  }
  Cell cell(estimate, decimals_of(study, group->task),
            is_highest && rivals > 0 && is_scored_alike(study, group->task));
  cell.is_marked = is_marked(study, *group);
  return cell;
}

/// It is for captions, which travel with the LaTeX files.
std::string how_scored(const Study& study) {
  std::string sentences = " " + scoring_sentence(study);
  for (const Task& task : study.tasks) {
    if (task.played_with.empty()) continue;
    sentences += text(" Scores on {} were played with {}.", task.label, task.played_with);
  }
  return sentences;
}

std::string final_caption(const Study& study) {
  return text(
      "The mean final {} over seeds, with its 95% interval by Student's t. Each task's highest "
      "mean is in bold, whether or not its lead is significant, unless its scores were got in "
      "different ways.{}",
      study.request.metric, how_scored(study));
}

/// Calls `visit(run, whether it counts)`.
void for_each_run(const Group& group, const auto& visit) {
  for (const Run& run : group.runs) visit(run, true);
  for (const Run& run : group.unfinished) visit(run, false);
}

using ValuesByOption = std::map<std::string, std::set<std::string>>;

void add_values(const Group& group, ValuesByOption& values) {
  for_each_run(group, [&](const Run& run, bool) {
    for (const auto& [name, value] : run.options) values[name].insert(value);
  });
}

}  // namespace

Table final_table(const Study& study) {
  Table table{"final",
              final_caption(study),
              {task_column,
               method_column,
               {"mean", "Mean", Kind::kEstimate},
               {"std", "Std", Kind::kNumber},
               {"seeds", "Seeds", Kind::kNumber},
               {"env_steps", "Mean steps", Kind::kNumber},
               {"scored_by", "Scored by"},
               {"actions", "Actions"}},
              {},
              true,
              scoring_note(study)};
  for (const Group& group : study.groups) {
    const std::vector<double> scores = group.scores();
    if (scores.empty()) continue;
    std::vector<double> steps;
    int logged = 0;
    for (const Run& run : group.runs) {
      if (run.score && !std::isnan(run.steps)) steps.push_back(run.steps);
      if (run.score && !run.score_is_fresh) ++logged;
    }
    std::string source = "fresh episodes";
    if (logged > 0) source = logged == std::ssize(scores) ? "log" : text("log for {}", logged);
    const Task& task = study.tasks[group.task];
    if (!task.played_with.empty()) source += " with " + task.played_with;
    table.rows.push_back({task.label,
                          study.methods[group.method].label,
                          final_cell(study, &group),
                          {{deviation(scores)}, decimals_of(study, group.task)},
                          whole(scores.size()),
                          whole(std::round(mean(steps))),
                          source,
                          scored_actions({&group, 1})});
  }
  return table;
}

Table final_wide_table(const Study& study) {
  Table table{"final-wide", final_caption(study), {task_column}};
  table.note = scoring_note(study);
  std::set<int> tasks;
  std::set<int> methods;
  for (const Group& group : study.groups) {
    if (!group.has_score()) continue;
    tasks.insert(group.task);
    methods.insert(group.method);
  }
  for (const int method : methods) {
    const std::string& label = study.methods[method].label;
    table.columns.push_back({label, label, Kind::kEstimate});
  }
  for (const int task : tasks) {
    std::vector<Cell>& row = table.rows.emplace_back(1, study.tasks[task].label);
    for (const int method : methods) row.push_back(final_cell(study, study.find(task, method)));
  }
  return table;
}

Table aggregates_table(const Study& study, const Comparison& comparison) {
  Table table{"aggregates",
              "Normalised scores across tasks, with 95% stratified bootstrap intervals." +
                  how_scored(study),
              {method_column,
               {"iqm", "Interquartile mean", Kind::kEstimate},
               {"median", "Median", Kind::kEstimate},
               {"mean", "Mean", Kind::kEstimate},
               {"optimality_gap", "Optimality gap", Kind::kEstimate},
               {"runs", "Runs", Kind::kNumber}}};
  table.note = scoring_note(study);
  for (const Standing& standing : comparison.standings) {
    const Aggregates& own = standing.aggregates;
    table.rows.push_back({study.methods[standing.method].label,
                          {own.interquartile_mean, kShareDecimals},
                          {own.median, kShareDecimals},
                          {own.mean, kShareDecimals},
                          {own.optimality_gap, kShareDecimals},
                          whole(standing.runs)});
  }
  return table;
}

Table improvement_table(const Study& study, const Comparison& comparison) {
  Table table{"improvement",
              "The chance that a run of X beats a run of Y, with its 95% bootstrap interval." +
                  how_scored(study),
              {{"x", "X"}, {"y", "Y"}, {"probability", "P(X > Y)", Kind::kEstimate}}};
  table.note = scoring_note(study);
  for (const Improvement& pair : comparison.improvements) {
    table.rows.push_back({study.methods[pair.method].label,
                          study.methods[pair.rival].label,
                          {pair.probability, kShareDecimals}});
  }
  return table;
}

Table profile_table(const Study& study, const Comparison& comparison) {
  Table table{"profiles",
              "",
              {method_column, {"threshold", "", Kind::kNumber}, {"share", "", Kind::kEstimate}}};
  table.note = scoring_note(study);
  for (const Standing& standing : comparison.standings) {
    for (size_t index = 0; index < standing.profile.size(); ++index) {
      table.rows.push_back({study.methods[standing.method].label,
                            {{comparison.thresholds[index]}, kShareDecimals},
                            {standing.profile[index], kShareDecimals}});
    }
  }
  return table;
}

Table tasks_table(const Study& study) {
  Table table{"tasks",
              "Settings are those that differ from the environment's defaults. The lowest and the "
              "highest result of the compared methods become the normalised scores 0 and 1." +
                  how_scored(study),
              {task_column,
               {"environment", "Environment"},
               {"settings", "Settings", Kind::kProse},
               {"return_is", "The return is", Kind::kProse},
               {"lowest", "Lowest", Kind::kNumber},
               {"highest", "Highest", Kind::kNumber},
               {"full_name", "Full name"}}};
  table.note = scoring_note(study);
  for (int index = 0; index < std::ssize(study.tasks); ++index) {
    const Task& task = study.tasks[index];
    const int decimals = decimals_of(study, index);
    table.rows.push_back({task.label,
                          task.environment,
                          task.settings,
                          task.return_is,
                          {{task.lowest}, decimals},
                          {{task.highest}, decimals},
                          task.full_name});
  }
  return table;
}

Table options_table(const Study& study) {
  Table table{"options",
              "Every option, the seed aside, that has more than one value among the runs. A cell "
              "is empty where the algorithm or the environment has no such option.",
              {task_column, method_column},
              {},
              true};
  ValuesByOption differing;
  for (const Group& group : study.groups) add_values(group, differing);
  std::erase_if(differing, [](const auto& entry) { return entry.second.size() < 2; });
  // One that some runs of an algorithm have and others lack has a single value, yet differs.
  for (const Method& method : study.methods) {
    for (const std::string& name : method.options) differing[name];
  }
  if (differing.empty()) return table;
  for (const auto& [name, values] : differing) table.columns.push_back({name, name});
  for (const Group& group : study.groups) {
    ValuesByOption own;
    add_values(group, own);
    std::vector<Cell>& row = table.rows.emplace_back(1, study.tasks[group.task].label);
    row.emplace_back(study.methods[group.method].label);
    for (const auto& [name, values] : differing) {
      row.emplace_back(some_of(std::vector(own[name].begin(), own[name].end())));
    }
  }
  return table;
}

Table runs_table(const Study& study) {
  Table table{"runs",
              "Every run that was found." + how_scored(study),
              {task_column,
               method_column,
               {"seed", "Seed", Kind::kNumber},
               {"score", "Score", Kind::kNumber},
               {"env_steps", "Steps", Kind::kNumber},
               {"wall_s", "Seconds", Kind::kNumber},
               {"status", "Status"},
               {"counted", "Counted"},
               {"hardware", "Ran on"},
               {"folder", "Folder"},
               {"remarks", "Remarks", Kind::kProse}},
              {},
              true};
  const auto add = [&](const Run& run, const Group* group, bool counts) {
    const int decimals = group ? decimals_of(study, group->task) : 0;
    table.rows.push_back({group ? study.tasks[group->task].label : "Left out",
                          group ? study.methods[group->method].label : "",
                          run.readable ? whole(run.seed) : Cell(),
                          {{counts ? run.score.value_or(NAN) : NAN}, decimals},
                          whole(run.steps),
                          {{run.seconds}, 1},
                          run.status,
                          counts ? "yes" : "no",
                          run.hardware,
                          run.name,
                          join(run.remarks, ". ")});
  };
  for (const Group& group : study.groups) {
    for_each_run(group, [&](const Run& run, bool counts) { add(run, &group, counts); });
  }
  for (const Run& run : study.left_out) add(run, nullptr, false);
  return table;
}

Table curves_table(const Study& study) {
  const std::string& chosen = study.request.curve;
  Table table{"curves",
              "",
              {task_column,
               method_column,
               {"seed", "", Kind::kNumber},
               {"counted"},
               {"source"},
               {"env_steps", "", Kind::kNumber},
               {"wall_s", "", Kind::kNumber},
               {chosen.empty() ? study.request.metric : chosen, "", Kind::kNumber}}};
  for (const Group& group : study.groups) {
    for_each_run(group, [&](const Run& run, bool counts) {
      const bool is_training =
          chosen.empty() ? run.curve_is_training : !chosen.starts_with("eval/");
      for (const LoggedPoint& point : study.shown_curve(run)) {
        table.rows.push_back({study.tasks[group.task].label,
                              study.methods[group.method].label,
                              whole(run.seed),
                              counts ? "yes" : "no",
                              is_training ? "train" : "eval",
                              whole(point.steps),
                              {{point.seconds}, 0},
                              {{point.value}, 0}});
      }
    });
  }
  return table;
}

}  // namespace harl::report
