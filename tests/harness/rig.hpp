#pragma once

#include <string>

#include "runners/train/trainer.hpp"
#include "runners/train/trainer_state.hpp"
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
  std::string weights_hash() { return trainer.weights_sha256(); }
  double evaluate() { return find_metric(trainer.evaluate(), "return").value(); }

  Trainer trainer;
  TrainerState& run = trainer.state();
  const Experiment& experiment = run.experiment;
};

/// A run with one team, for tests that look between the steps of an iteration.
struct Rig : Session {
  using Session::Session;

  /// Collects the next rollout and computes its values.
  void collect();
  Metrics train_actors(Progress progress);
  Metrics train_actors() { return train_actors({iteration, 100}); }
  void train_critics();

  Rollout& rollout() { return run.rollout(); }
  OnPolicyBase& actor(int group = 0) const { return *run.roster.groups(0).at(group).actor; }
  AdvantageEstimator& estimator() const { return run.teams.at(0).estimators()[0]; }
  StoredArrays actor_weights();

  int64_t iteration = 0;
};

/// Agents that observe noise and earn noise. Episodes last 2 to 9 steps and half end by time limit;
/// agent 0 sometimes dies early; a third of the masked actions are unavailable.
/// That share of the observed values is 0.
EnvironmentFactory noisy_game(std::vector<AgentSpec> agents, double share_of_zeros = 0);

/// That game for the agents a, b and c, which have masks unless the action is a Box.
EnvironmentFactory trio(const Space& action = Space::discrete(4));

/// The largest difference between any two floats of the same name; infinite if the names differ.
double largest_weight_difference(const StoredArrays& a, const StoredArrays& b);

/// Checks that a run saved after two updates and restored ends as one that was left alone.
void check_exact_resume(const std::string& flags, const EnvironmentFactory& game = {});

/// Every buffer, as an ActorBatch needs them.
std::vector<ActorBuffer*> all_agents(Rollout& rollout);

}  // namespace harl::testing
