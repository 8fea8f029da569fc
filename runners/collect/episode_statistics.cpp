#include "runners/collect/episode_statistics.hpp"

#include <cmath>
#include <numeric>

#include "harl/core/util/text.hpp"

namespace harl {

EpisodeStatistics::EpisodeStatistics(const Roster& roster) : names_{"return"}, referee_(roster) {
  const TaskSpec& task = roster.task();
  const auto add_return = [&](std::string name, std::vector<int> agents) {
    names_.push_back(std::move(name));
    summed_agents_.push_back(std::move(agents));
  };
  for (const TeamSetup& team : roster.teams()) {
    if (roster.teams().size() == 1) break;
    add_return(text("team/{}/return", team.name), rewarded_agents(task, team));
  }
  for (int agent = 0; task.agent_count() > 1 && agent < task.agent_count(); ++agent) {
    add_return(text("agent/{}/return", task.agents[agent].name), {agent});
  }
  names_.emplace_back("episode_length");
  names_.insert(names_.end(), task.statistics.begin(), task.statistics.end());
  clear();
}

void EpisodeStatistics::add(const std::vector<Episode>& episodes) {
  std::vector<double> values;
  for (const Episode& episode : episodes) {
    values = {referee_.return_of(referee_.own_side(episode), episode)};
    for (const std::vector<int>& agents : summed_agents_) {
      values.push_back(0);
      for (const int agent : agents) values.back() += episode.returns[agent];
    }
    values.push_back(episode.length);
    values.insert(values.end(), episode.statistics.begin(), episode.statistics.end());
    moments_.add(values);
  }
}

double EpisodeStatistics::deviation(int metric) const {
  return count() > 1 ? std::sqrt(moments_.variance(metric) * count() / (count() - 1)) : 0;
}

Metrics EpisodeStatistics::means() const {
  Metrics metrics;
  for (int metric = 0; count() > 0 && metric < std::ssize(names_); ++metric) {
    metrics.push_back({names_[metric], mean(metric)});
  }
  for (const auto& [name, values] : parts)
    metrics.push_back({name, std::reduce(values.begin(), values.end()) / std::ssize(values)});
  return metrics;
}

std::string describe_return(const Roster& roster) {
  const TeamSetup& team = roster.teams()[roster.lead_team()];
  if (!team.sides.empty()) {
    return text("that of {}'s side, or against other players the run's own side's",
                roster.task().agents[team.agents[0]].name);
  }
  const std::string whose = roster.teams().size() > 1 ? "the team " + team.name : "the team";
  if (team.agents.size() == 1) return "that of " + roster.task().agents[team.agents[0]].name;
  return roster.task().rewards_are_shared
             ? text("that of {}, as the environment gives it", whose)
             : text("that of {}: the sum over its {} agents", whose, team.agents.size());
}

}  // namespace harl
