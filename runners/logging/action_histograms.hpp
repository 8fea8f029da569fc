#pragma once

#include <string>
#include <vector>

#include "harl/core/spaces/trajectories.hpp"

namespace harl {

/// Counts in buckets of one width.
struct Histogram {
  /// The lower edge of a bucket, or the upper edge of the one before.
  double edge(size_t bucket) const { return first_edge + bucket * width; }

  std::string name;
  double first_edge = 0;
  double width = 1;
  std::vector<double> counts;
  /// Of the values themselves.
  double sum = 0;
  double sum_of_squares = 0;
};

/// What each agent did in a rollout, on the steps where it was alive: "actions/<agent>", or
/// "actions/<agent>/<index>" for each part or dimension of an action that can have several.
class ActionHistograms {
 public:
  /// Both must outlive it.
  ActionHistograms(const TaskSpec& task, const Trajectories& rollout);

  /// Call it before each rollout. It notes who is alive at the first step, which the update
  /// overwrites when it carries the last step over.
  void begin_rollout();
  /// The histograms of the rollout that began last.
  const std::vector<Histogram>& count();

 private:
  void count_part(int agent, int part, Histogram& histogram) const;

  const TaskSpec& task_;
  const Trajectories& rollout_;
  /// [agent][environment]
  std::vector<float> first_active_;
  /// [agent][part]
  std::vector<Histogram> histograms_;
};

}  // namespace harl
