#pragma once

#include <vector>

#include "harl/agents/seating.hpp"

namespace harl {

/// Turns the moves of a game into steps that any algorithm can learn from.
///
/// An agent's step begins with its move, and lasts until its next one or the episode's end. Its
/// reward is all that came in between. Each agent's steps fill its own rows of the rollout from 0
/// on, so a critic looks ahead to the agent's next turn and memory is replayed as it was used.
///
/// A step that is unfinished when the rollout ends only gives its value to the one before, and is
/// the first of the next rollout. Dropping it would favour the moves that end a game.
class TurnLog {
 public:
  /// One with room for that many moves of a single agent, and a view of the state for each.
  static Rollout make_rollout(const Roster& roster, int moves, int envs);

  /// `stage` is the rollout of one step that the game is played in.
  TurnLog(const Roster& roster, Rollout& stage, Rollout& rollout);

  // Threads call these at the same time, on different environments.
  void begin(Range envs);
  /// Comes when the stage has a move and its outcome. Guests' moves begin no step.
  void add_move(Range envs, const Seating& seating);
  void end(Range envs);

  /// What an unfinished step has besides the rollout's first row.
  void serialize(const Archive& archive);

 private:
  /// One agent's state in each environment.
  struct Cursors {
    /// The agents whose rewards it adds up.
    std::vector<int> rewarding;
    /// Its whole steps in this rollout, and how many of those a time limit ended.
    StepArray<int> finished;
    StepArray<int> cuts;
    /// Whether a step has begun in the row after those, its reward so far, and between rollouts its
    /// action.
    StepArray<uint8_t> is_open;
    StepArray<float> rewards;
    StepArray<float> actions;
  };

  void open_step(int agent, int env);
  void close_step(int agent, int env);
  void end_episode(int agent, int env);
  /// Which of the stage's states is the agent's.
  int view_of(int agent) const { return roster_.task().state_per_agent ? agent : 0; }

  const Roster& roster_;
  Rollout& stage_;
  Rollout& rollout_;
  std::vector<Cursors> cursors_;
};

}  // namespace harl
