#include "runners/collect/referee.hpp"

#include <algorithm>
#include <cmath>

namespace harl {

Referee::Referee(const Roster& roster) {
  for (const std::vector<int>& side : rival_sides(roster.teams())) {
    if (side.front() == roster.teams()[roster.lead_team()].agents.front())
      lead_side_ = static_cast<int>(summed_.size());
    summed_.push_back(rewarded_agents(roster.task(), side));
  }
}

double Referee::return_of(int side, const Episode& episode) const {
  double sum = 0;
  for (const int agent : summed_[side]) sum += episode.returns[agent];
  return sum;
}

double Referee::score_of(int side, const Episode& episode) const {
  double best_other = -std::numeric_limits<double>::infinity();
  for (int other = 0; other < std::ssize(summed_); ++other) {
    if (other != side) best_other = std::max(best_other, return_of(other, episode));
  }
  const double own = return_of(side, episode);
  if (own == best_other) return kDraw;
  return own > best_other ? kWin : 0;
}

}  // namespace harl
