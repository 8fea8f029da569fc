#pragma once

#include <string>
#include <vector>

#include "envs/vector_env.hpp"
#include "harl/algorithms/roster.hpp"
#include "harl/models/running_moments.hpp"

namespace harl {

/// The mean and spread, over episodes, of each of these figures:
///
///   return               the return of the first team that learns
///   team/<name>/return   each team's, if there are several
///   agent/<name>/return  each agent's own, if there are several
///   episode_length, and the environment's statistics
class EpisodeStatistics {
 public:
  explicit EpisodeStatistics(const Roster& roster);

  void add(const std::vector<Episode>& episodes);
  void clear() { moments_ = RunningMoments(static_cast<int>(names_.size())); }

  const std::vector<std::string>& names() const { return names_; }
  int64_t count() const { return moments_.count(); }
  double mean(int figure) const { return moments_.mean(figure); }
  /// The sample standard deviation; 0 for a single episode.
  double deviation(int figure) const;
  /// Empty until an episode has ended.
  Figures means() const;

  void serialize(const Archive& archive) { moments_.serialize(archive); }

 private:
  std::vector<std::string> names_;
  /// For each return among the figures, the agents whose returns add up to it.
  std::vector<std::vector<int>> summed_agents_;
  RunningMoments moments_{0};
};

/// Says in words what the figure `return` is.
std::string describe_return(const Roster& roster);

}  // namespace harl
