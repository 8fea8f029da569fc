#include "runners/report/statistics/scoring.hpp"

#include <algorithm>
#include <set>

#include <nlohmann/json.hpp>

#include "harl/core/util/text.hpp"
#include "runners/report/write/escape.hpp"

namespace harl::report {
namespace {

std::string actions_text(const std::set<bool>& sampled) {
  if (sampled.size() == 1) return *sampled.begin() ? "sampled" : "greedy";
  return std::string(sampled.empty() ? "" : kBothKinds);
}

bool has_fallen_back(const Run& run, const Request& request) {
  return run.score && !run.score_is_fresh && request.episodes > 0;
}

bool has_early_score(const Run& run, const Request& /*request*/) {
  return run.score && !run.score_is_fresh && run.curve_lacks_its_end;
}

/// "HAPPO on 3m (2 of 3 seeds)", for each group that has such runs.
std::vector<std::string> groups_where(const Study& study,
                                      bool (*holds)(const Run&, const Request&)) {
  std::vector<std::string> entries;
  for (const Group& group : study.groups) {
    const auto count = std::ranges::count_if(
        group.runs, [&](const Run& run) { return holds(run, study.request); });
    if (count == 0) continue;
    entries.push_back(text("{} ({} of {})", study.label(group), count,
                           counted(std::ssize(group.scores()), "seed")));
  }
  return entries;
}

/// "greedy actions", or "greedy actions on 3m; sampled actions on foraging".
std::string actions_by_task(const Study& study) {
  std::map<std::string, std::vector<std::string>> tasks;
  for (int task = 0; task < std::ssize(study.tasks); ++task) {
    tasks[scored_actions(study.groups_of(task))].push_back(study.tasks[task].label);
  }
  tasks.erase("");
  if (tasks.size() == 1) return tasks.begin()->first + " actions";
  std::vector<std::string> parts;
  parts.reserve(tasks.size());
  for (const auto& [actions, labels] : tasks) {
    parts.push_back(text("{} actions on {}", actions, some_of(labels)));
  }
  return join(parts, "; ");
}

}  // namespace

std::string scored_actions(std::span<const Group> groups) {
  std::set<bool> sampled;
  for (const Group& group : groups) {
    for (const Run& run : group.runs) {
      if (run.score) sampled.insert(run.score_is_sampled);
    }
  }
  return actions_text(sampled);
}

std::string logged_actions(std::span<const Run* const> runs) {
  std::set<bool> sampled;
  for (const Run* run : runs) sampled.insert(run->log_is_sampled);
  return actions_text(sampled);
}

bool is_marked(const Study& study, const Group& group) {
  return std::ranges::any_of(group.runs, [&](const Run& run) {
    return has_fallen_back(run, study.request) || has_early_score(run, study.request);
  });
}

bool is_scored_alike(const Study& study, int task) {
  std::set<std::pair<bool, bool>> ways;
  for (const Group& group : study.groups_of(task)) {
    for (const Run& run : group.runs) {
      if (has_early_score(run, study.request)) return false;
      if (run.score) ways.emplace(run.score_is_fresh, run.score_is_sampled);
    }
  }
  return ways.size() < 2;
}

std::string scoring_sentence(const Study& study) {
  const Request& request = study.request;
  if (scored_actions(study.groups).empty()) return "No run has a score.";
  const auto has_fresh_score = [](const Group& group) {
    return std::ranges::any_of(group.runs, &Run::score_is_fresh);
  };
  if (std::ranges::none_of(study.groups, has_fresh_score)) {
    return text("A run's score is the last evaluation that it logged, with {}.",
                actions_by_task(study));
  }
  std::vector<std::string> changes;
  for (const Setting& setting : request.overrides) {
    const Json& value = *setting.value;
    changes.push_back(text("{}={}", setting.key,
                           value.is_string() ? value.get<std::string>() : json_text(value)));
  }
  return text(
      "A run's score is its mean {} over {}, played by its latest weights with {}. No evaluation "
      "in training saw these episodes.{}",
      request.metric, counted(request.episodes, "fresh episode"), actions_by_task(study),
      changes.empty() ? "" : text(" They were played with {}.", join(changes)));
}

std::string scoring_note(const Study& study) {
  std::vector<std::string> sentences;
  if (const auto groups = groups_where(study, has_fallen_back); !groups.empty()) {
    sentences.push_back(
        text("{} Scored by the last logged evaluation, as the weights could not be evaluated: {}.",
             kMark, some_of(groups)));
  }
  if (const auto groups = groups_where(study, has_early_score); !groups.empty()) {
    sentences.push_back(
        text("{} Scored by an earlier evaluation, as the log has lost its last: {}.", kMark,
             some_of(groups)));
  }
  std::vector<std::string> mixed;
  for (int task = 0; task < std::ssize(study.tasks); ++task) {
    if (scored_actions(study.groups_of(task)) == kBothKinds) {
      mixed.push_back(study.tasks[task].label);
    }
  }
  if (!mixed.empty()) {
    sentences.push_back(text("On {}, some scores are of greedy actions and others of sampled ones.",
                             some_of(mixed)));
  }
  return join(sentences, " ");
}

}  // namespace harl::report
