#pragma once

#include <string>
#include <vector>

#include "envs/vector_env.hpp"
#include "harl/agents/roster.hpp"
#include "harl/core/util/running_moments.hpp"
#include "runners/collect/referee.hpp"

namespace harl {

/// The mean and spread, over episodes, of each of these metrics:
///
///   return               that of the first team that learns, or of the side that met a guest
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
  double mean(int metric) const { return moments_.mean(metric); }
  /// The sample standard deviation; 0 for a single episode.
  double deviation(int metric) const;
  /// Empty until an episode has ended.
  Metrics means() const;

  /// A metric that only some episodes have, such as the return against one opponent.
  struct Part {
    std::string name;
    std::vector<double> values;
  };
  /// Whoever has played the episodes may add some. `means` ends with theirs.
  std::vector<Part> parts;

  void serialize(const Archive& archive) { moments_.serialize(archive); }

 private:
  std::vector<std::string> names_;
  Referee referee_;
  /// For each return among the metrics but the first, the agents whose returns add up to it.
  std::vector<std::vector<int>> summed_agents_;
  RunningMoments moments_{0};
};

/// Says in words what the metric `return` is.
std::string describe_return(const Roster& roster);

}  // namespace harl
