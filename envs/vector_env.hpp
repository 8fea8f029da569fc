#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "envs/environment.hpp"
#include "harl/core/spaces/lineup.hpp"
#include "harl/core/util/range.hpp"

namespace harl {

struct Episode {
  int length = 0;
  /// Each agent's sum of rewards.
  std::vector<double> returns;
  /// In the order of the spec's `statistics`.
  std::vector<double> statistics;
  /// The stepper fills it in.
  Lineup lineup{};
};

/// Sees an environment just before an episode's first step, and after each of its steps. It is told
/// the steps made so far, and each agent's sum of rewards.
using Spectator = std::function<void(Environment&, int steps, std::span<const double> returns)>;

/// N copies of an environment that write into `Trajectories` in place and reset themselves.
///
/// Calls on disjoint ranges of copies may run on different threads at once, so a thread can take a
/// range through a whole rollout without waiting for the others.
class VectorEnv {
 public:
  /// Episode e of copy n draws from the stream (seed, purpose, first + n, e). Messages and
  /// archives call the copy first + n too.
  VectorEnv(const EnvironmentFactory& make, int count, uint64_t seed, Purpose purpose,
            int first = 0);
  ~VectorEnv();

  const TaskSpec& spec() const { return spec_; }
  int size() const { return count_; }

  /// Call it before the first reset if every range will have a thread of its own. Remote copies
  /// then share processes by range, which saves each thread waiting on all of them.
  void join_neighbours();

  /// Call it before the first reset. The spectator runs on the thread that steps a copy.
  void admit(const Spectator& spectator);

  /// Cuts every episode after this many steps, as a time limit of the game's own would.
  void limit_episodes(int steps);

  /// Passes `Environment::note_training_steps` on to every copy.
  void note_training_steps(int64_t steps);

  /// Starts episode number `episode` in the copies, and writes step 0.
  void reset(Trajectories& out, Range envs, int64_t episode = 0);

  /// Plays the actions at step t; writes the rewards at t and all that is known at t + 1. Where an
  /// episode ends, that is the start of the next. A NaN or an infinity is a NonFiniteError, and a
  /// living agent with no available action a RunError.
  void step(Trajectories& out, int t, Range envs);

  /// The episodes that a copy has finished since the caller last cleared this list.
  std::vector<Episode>& finished_episodes(int env);

  void serialize(const Archive& archive);
  /// After a restore, starts a new episode at step 0 in each copy that could not go back to its
  /// saved one, and returns their number.
  int restart_lost_episodes(Trajectories& out);

 private:
  class Copy;

  int count_;
  TaskSpec spec_;
  std::vector<std::unique_ptr<Copy>> copies_;
};

}  // namespace harl
