#pragma once

#include <vector>

#include "envs/vector_env.hpp"
#include "harl/agents/roster.hpp"

namespace harl {

/// Tells from an episode's returns how the `rival_sides` of a roster have fared.
class Referee {
 public:
  static constexpr double kWin = 1;
  static constexpr double kDraw = 0.5;

  explicit Referee(const Roster& roster);

  /// The side that the roster's own actors played against a guest, or else the first that learns.
  int own_side(const Episode& episode) const {
    return episode.lineup.side == Lineup::kNone ? lead_side_ : episode.lineup.side;
  }
  double return_of(int side, const Episode& episode) const;
  /// A win if the side's return is above every other's, a draw if it shares the first place, and
  /// else 0.
  double score_of(int side, const Episode& episode) const;

 private:
  /// By side, the agents whose returns add up to its own.
  std::vector<std::vector<int>> summed_;
  int lead_side_ = 0;
};

}  // namespace harl
