// What a reader must know before trusting the figures.
#include <algorithm>
#include <set>

#include "harl/core/util/text.hpp"
#include "runners/report/read/study.hpp"
#include "runners/report/statistics/curves.hpp"
#include "runners/report/statistics/scoring.hpp"
#include "runners/report/write/escape.hpp"

namespace harl::report {
namespace {

/// Gathers the subjects that each sentence is true of, in the order in which they first come.
class Findings {
 public:
  void add(const std::string& sentence, const std::string& subject) {
    std::vector<std::string>& subjects = subjects_[sentence];
    if (subjects.empty()) order_.push_back(sentence);
    subjects.push_back(subject);
  }

  std::vector<std::string> sentences() const {
    std::vector<std::string> all = order_;
    for (std::string& sentence : all) {
      sentence = text("{} ({}).", sentence, some_of(subjects_.at(sentence)));
    }
    return all;
  }

 private:
  std::vector<std::string> order_;
  std::map<std::string, std::vector<std::string>> subjects_;
};

void check_curves(const Study& study, const Group& group, Findings& findings) {
  const std::string label = study.label(group);
  std::vector<Curve> curves;
  for (const Run* run : study.shown_runs(group)) {
    curves.push_back(curve_of(study.shown_curve(*run), Against::kSteps));
  }
  const auto with_curves = std::ranges::count_if(
      group.runs, [&](const Run& run) { return !study.shown_curve(run).empty(); });
  if (with_curves > std::ssize(curves)) {
    findings.add("The mean curve leaves out the seeds that have only training episodes", label);
  }
  if (std::ranges::all_of(curves, [&](const Curve& curve) { return curve.x == curves[0].x; })) {
    return;
  }
  findings.add(
      "Seeds were evaluated at different steps. The mean curve interpolates them over the steps "
      "that all reached, and any that went further goes on as a thin line",
      label);
}

void check_actions(const Study& study, int task, Findings& findings) {
  std::vector<const Run*> evaluated;
  std::set<std::string> adapters;
  for (const Group& group : study.groups_of(task)) {
    for (const Run& run : group.runs) {
      if (!run.curve.empty() && !run.curve_is_training) evaluated.push_back(&run);
      const auto adapter = run.options.find("adapter_version");
      if (!run.from_harl && adapter != run.options.end()) adapters.insert(adapter->second);
    }
  }
  const std::string& label = study.tasks[task].label;
  const std::string logged = logged_actions(evaluated);
  const std::string scored = scored_actions(study.groups_of(task));
  if (!logged.empty() && !scored.empty() && logged != scored) {
    findings.add(text("Final scores are of {} actions, and the logged evaluations of {} ones",
                      scored, logged),
                 label);
  }
  if (adapters.size() > 1) {
    findings.add(
        "The runs differ in adapter_version, under which some environments give other data; "
        "--group_by adapter_version tells them apart",
        label);
  }
}

void check_task(const Study& study, int task, Findings& findings) {
  std::set<size_t> seed_counts;
  std::set<std::string> returns;
  std::set<std::string> hardware;
  double fewest_steps = NAN;
  double most_steps = NAN;
  for (const Group& group : study.groups) {
    if (group.task != task) continue;
    seed_counts.insert(group.scores().size());
    for (const Run& run : group.runs) {
      returns.insert(run.return_is);
      hardware.insert(run.hardware);
      fewest_steps = std::fmin(fewest_steps, run.steps);
      most_steps = std::fmax(most_steps, run.steps);
    }
  }
  seed_counts.erase(0);
  returns.erase("");
  hardware.erase("");
  const std::string& label = study.tasks[task].label;
  if (const std::string& changes = study.tasks[task].played_with; !changes.empty()) {
    findings.add(
        text("Final scores were played with {}, which changes the task. The curves are of the task "
             "as it was trained, so only final scores set the range of normalisation",
             changes),
        label);
  }
  if (seed_counts.size() > 1) findings.add("Methods have unequal numbers of seeds", label);
  // Rounding to whole rollouts makes small differences.
  if (fewest_steps < 0.98 * most_steps) {
    findings.add("Final scores come after unequal numbers of steps", label);
  }
  if (returns.size() > 1) {
    findings.add(text("The runs' returns cannot be compared: some are {}",
                      join(std::vector(returns.begin(), returns.end()), "; others are ")),
                 label);
  }
  if (hardware.size() > 1) {
    findings.add("Times are from different devices, backends or numbers of threads", label);
  }
}

}  // namespace

std::vector<std::string> caveats(const Study& study) {
  Findings findings;
  const auto add_remarks = [&](const std::vector<Run>& runs) {
    for (const Run& run : runs) {
      for (const std::string& remark : run.remarks) findings.add(remark, run.name);
    }
  };
  add_remarks(study.left_out);
  for (const Group& group : study.groups) {
    add_remarks(group.unfinished);
    add_remarks(group.runs);
  }
  for (const Group& group : study.groups) {
    const std::string label = study.label(group);
    if (group.scores().size() == 1) findings.add("One seed only, so there is no interval", label);
    if (!group.runs.empty() && group.runs[0].from_harl) {
      findings.add("HARL logs no times, so its runs have no curve against them", label);
    }
    check_curves(study, group, findings);
  }
  for (int task = 0; task < std::ssize(study.tasks); ++task) {
    check_task(study, task, findings);
    check_actions(study, task, findings);
  }
  return findings.sentences();
}

}  // namespace harl::report
