#pragma once

#include <deque>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "harl/agents/roster.hpp"
#include "harl/core/spaces/lineup.hpp"

namespace harl {

/// Other policies for the same task, which take some of a roster's seats for an episode at a time.
struct Guests {
  /// By their numbers. They may change between rollouts, as long as none is removed in mid-episode.
  std::map<int, const Roster*> rosters;
  /// Called as each episode begins, with the stream of its actions, from several threads at once.
  std::function<Lineup(RandomStream&)> draw;

  /// One guest, in every episode.
  static Guests only(const Roster& guest, Lineup lineup);
};

/// Each way to seat a guest: against each side, or beside each agent of a team. Sides and agents
/// that do not learn are left out, unless none does. The guest's number is 0.
std::vector<Lineup> lineups_for(const Roster& roster, bool as_partner);

/// Lets agents act where each environment has other ones to ask: because they take turns, or since
/// guests sit in. The steps that one policy decides are gathered, so that it gets them in one
/// batch. An agent that waits keeps its memory as it is.
class Seating {
 public:
  /// `guests` may be null.
  Seating(const Roster& roster, const Guests* guests, int envs);

  /// Whether `Roster::act` alone will not do.
  static bool is_needed(const Roster& roster, const Guests* guests) {
    return roster.task().takes_turns || guests != nullptr;
  }

  /// Comes before `act`, and again whenever the guests have changed.
  void prepare();
  /// As `Roster::act`. Of a guest's step, it writes only the action.
  void act(Rollout& rollout, int t, Range envs, std::span<RandomStream> random, bool deterministic);

  /// That of the episode in which the environment has last acted.
  const Lineup& lineup(int env) const { return tables_[env].lineup; }
  bool is_guest(int agent, int env) const;
  /// As `Roster::acts_row_by_row`, for the guests too.
  bool acts_row_by_row() const;

  void serialize(const Archive& archive, int env);

 private:
  /// What lasts through one environment's episode.
  struct Table {
    Lineup lineup;
    /// By agent.
    std::vector<uint8_t> has_moved;
    /// By agent, the guest's recurrent state, previous action and noise, one after another.
    std::vector<std::vector<float>> guest_memories;
  };
  /// A step of some environments, for which a roster is to move.
  struct Call {
    Rollout& rollout;
    int t;
    /// `Lineup::kNone` for the roster's own actors.
    int guest;
    const Roster& roster;
    /// Where the environments are gathered.
    Rollout& bench;
  };

  void begin_step(Rollout& rollout, int t, int env, RandomStream& random);
  /// Those of the range that the caller plays in are gathered at its start, where no other thread
  /// is.
  void play(const Call& call, Range envs, std::span<RandomStream> random, bool deterministic);
  bool is_due(const Call& call, int agent, int env) const;
  void gather(const Call& call, const TeamMove& move, int from_env, int to_env);
  void gather(const Call& call, int agent, int from_env, int to_env);
  void scatter(const Call& call, int agent, int env, int place);

  const Roster& roster_;
  const Guests* guests_;
  /// By agent, its index among the `rival_sides`.
  std::vector<int> sides_;
  std::vector<Table> tables_;
  /// One for each layout of memory, and which one each guest has.
  std::deque<Rollout> benches_;
  std::map<int, Rollout*> bench_of_;
  std::vector<RandomStream> gathered_streams_;
};

}  // namespace harl
