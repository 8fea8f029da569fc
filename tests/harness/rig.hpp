#pragma once

#include <string>

#include "runners/train/trainer.hpp"
#include "tests/support/toy_game.hpp"

namespace harl::testing {

/// "algo=happo lr=0.01 | lr=0.02" as settings; what follows a bar overrides what precedes it. With
/// a `game`, they choose it as the environment.
Settings settings_of(const std::string& flags, const EnvironmentFactory& game = {});

/// A whole run in memory.
struct Session {
  explicit Session(const std::string& flags, const EnvironmentFactory& game = {});

  /// Returns the last iteration's metrics.
  Metrics train(int64_t iterations);
  /// Trains to the end, and returns the mean evaluation return.
  double final_return();
  std::string weights_hash();

  Experiment experiment;
  Trainer trainer;
};

/// The parts of a run, for tests that look between the steps of an iteration.
struct Rig {
  explicit Rig(const std::string& flags, const EnvironmentFactory& game = {});

  /// Collects the next rollout and evaluates it.
  void collect();
  Metrics train_actors() { return learner.train_actors({iteration, 100}); }

  Rollout& rollout() { return collector.rollout(); }
  OnPolicyBase& actor(int group = 0) const { return *roster.groups(0).at(group).actor; }
  AdvantageEstimator& estimator() const { return *learner.estimators().at(0); }
  StoredArrays actor_weights();

  Experiment experiment;
  Compute compute;
  Roster roster;
  Collector collector;
  Learner learner;
  int64_t iteration = 0;
};

/// Agents that observe noise and earn noise. Episodes last 2 to 9 steps and half end by time limit;
/// agent 0 sometimes dies early; a third of the masked actions are unavailable.
EnvironmentFactory noisy_game(std::vector<AgentSpec> agents);

/// The largest difference between any two floats of the same name; infinite if the names differ.
double largest_weight_difference(const StoredArrays& a, const StoredArrays& b);

/// Checks that a run saved after two updates and restored ends as one that was left alone.
void check_exact_resume(const std::string& flags, const EnvironmentFactory& game = {});

/// Every buffer, as an ActorBatch needs them.
std::vector<ActorBuffer*> all_agents(Rollout& rollout);

}  // namespace harl::testing
