#include "runners/report/statistics/comparison.hpp"

#include <algorithm>
#include <set>

#include "harl/core/util/text.hpp"

namespace harl::report {
namespace {

constexpr int kThresholdSteps = 200;
/// Beyond this many methods there are too many pairs to read.
constexpr size_t kMostMethodsInPairs = 6;
/// With fewer, a percentile bootstrap covers the truth much less often than it claims.
constexpr size_t kEnoughSeeds = 5;

Scores normalised_scores(const Study& study, const std::vector<int>& tasks, int method) {
  Scores scores;
  for (const int task : tasks) {
    scores.push_back(study.find(task, method)->scores());
    for (double& score : scores.back()) score = study.tasks[task].normalised(score);
  }
  return scores;
}

void add_notes(const Study& study, const Block& block, std::vector<std::string>& notes) {
  const std::vector<std::string> missing =
      study.outside(block, [](const Group&) { return true; }, &Group::has_score, "score");
  if (!missing.empty()) {
    notes.push_back(
        text("Not every method has a score on every task, so the comparison across tasks leaves "
             "out {}.",
             some_of(missing)));
  }
  bool is_uneven = false;
  bool has_few = false;
  for (const int method : block.methods) {
    std::set<size_t> counts;
    for (const int task : block.tasks) counts.insert(study.find(task, method)->scores().size());
    is_uneven = is_uneven || counts.size() > 1;
    has_few = has_few || *counts.begin() < kEnoughSeeds;
  }
  if (is_uneven) {
    notes.emplace_back(
        "A method has more seeds on some tasks than on others. Across tasks, runs are weighted so "
        "that every task counts the same.");
  }
  if (has_few) {
    notes.push_back(
        text("With fewer than {} seeds on a task, the bootstrap intervals across tasks are "
             "likely to be too narrow.",
             kEnoughSeeds));
  }
  for (const int task : block.tasks) {
    if (study.tasks[task].highest > study.tasks[task].lowest) continue;
    notes.push_back(text("All results on {} are equal, so its normalised scores are 0.",
                         study.tasks[task].label));
  }
}

}  // namespace

Comparison compare(const Study& study, std::vector<std::string>& notes) {
  const Block& block = study.compared;
  Comparison comparison{block.tasks};
  if (block.methods.empty()) return comparison;
  add_notes(study, block, notes);

  for (int step = 0; step <= kThresholdSteps; ++step) {
    comparison.thresholds.push_back(static_cast<double>(step) / kThresholdSteps);
  }
  std::map<int, Scores> scores;
  for (const int method : block.methods) {
    const Scores& own = scores[method] = normalised_scores(study, block.tasks, method);
    int runs = 0;
    for (const std::vector<double>& task : own) runs += static_cast<int>(task.size());
    comparison.standings.push_back(
        {method, runs, aggregate(own), performance_profile(own, comparison.thresholds)});
  }
  std::vector<Standing>& standings = comparison.standings;
  std::ranges::stable_sort(standings, std::greater(), [](const Standing& standing) {
    return standing.aggregates.interquartile_mean.value;
  });
  const size_t leaders = standings.size() <= kMostMethodsInPairs ? standings.size() : 1;
  for (size_t upper = 0; upper < leaders; ++upper) {
    for (size_t lower = upper + 1; lower < standings.size(); ++lower) {
      const int method = standings[upper].method;
      const int rival = standings[lower].method;
      comparison.improvements.push_back(
          {method, rival, probability_of_improvement(scores[method], scores[rival])});
    }
  }
  return comparison;
}

}  // namespace harl::report
