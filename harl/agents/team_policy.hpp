#pragma once

#include <memory>
#include <span>
#include <vector>

#include "harl/agents/actor.hpp"
#include "harl/core/config/config.hpp"

namespace harl {

class StochasticPolicy;

/// What a team's policy is made from. All of it lasts as long as the policy.
struct TeamPolicySetup {
  const Config& config;
  const TaskSpec& task;
  /// The team's agents, in increasing order.
  const std::vector<int>& agents;
  /// Each of the task's agents has one: a policy that learns, a frozen one, or a script.
  std::span<const std::shared_ptr<Actor>> actors;
};

/// How a team turns observations into actions, in training, evaluation and rendering alike.
class TeamPolicy {
 public:
  explicit TeamPolicy(const TeamPolicySetup& setup)
      : agents_(setup.agents), actors_(setup.actors) {}
  virtual ~TeamPolicy() = default;

  /// The team's agents, in lists whose actions are each chosen by one call of `act`. By default
  /// that is one list. All teams' lists are called in the order of their first agents, which is
  /// the order in which they draw random numbers.
  virtual std::vector<std::vector<int>> moves() const { return {agents_}; }

  /// Does for one of those lists what `Actor::act` does for an agent. An agent that learns needs
  /// the log-probability of its action under its own actor.
  virtual void act(Rollout& rollout, std::span<const int> agents, int t, Range envs,
                   std::span<RandomStream> random, bool deterministic) const = 0;

  /// Whether this is a list of one agent that just follows its network. A stepper may then batch it
  /// with others in place of calling `act`.
  virtual bool is_plain(std::span<const int> /*agents*/) const { return false; }

 protected:
  const std::vector<int>& team() const { return agents_; }
  const Actor& actor(int agent) const { return *actors_[agent]; }

 private:
  std::vector<int> agents_;
  std::span<const std::shared_ptr<Actor>> actors_;
};

/// The usual one: each agent acts alone, by its own actor.
std::unique_ptr<TeamPolicy> separate_actors(const TeamPolicySetup& setup);

/// MAT's: `members` choose one after another, by one policy that `acts_in_turn`. The team's other
/// agents act alone.
std::unique_ptr<TeamPolicy> actors_in_turn(const TeamPolicySetup& setup,
                                           const StochasticPolicy& policy,
                                           std::vector<int> members);

}  // namespace harl
