#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "harl/agents/on_policy_base.hpp"
#include "harl/agents/team_policy.hpp"
#include "harl/core/config/registry.hpp"
#include "harl/critics/custom_critic.hpp"

namespace harl {

class TeamUpdate;
struct TeamUpdateSetup;

/// Names one of the built-in team updates.
enum class UpdateOrder {
  /// Agents take turns, and each weighs its steps by how the earlier ones have changed: HAPPO.
  kSequential,
  /// Each actor trains as if the others stood still: MAPPO, or with local critics IPPO.
  kSimultaneous,
  /// The team has one agent that learns.
  kSingleAgent,
};

enum class CriticKind {
  /// One for the team, on the global state.
  kCentral,
  /// One for each actor, on its agents' own observations.
  kLocal,
  /// Advantages are plain returns.
  kNone,
  /// The last output of the team's network is each agent's value, and its actor trains that too.
  kInActor,
};

/// How an actor learns, and the options that it reads beyond those of every team.
struct ActorKind {
  std::function<std::unique_ptr<OnPolicyBase>(const ActorSetup&)> make;
  OptionGroups options;
};

/// An algorithm is an actor's loss and a team's update. A file registers one with
/// `const Registration<Algorithm> registration({...});`.
struct Algorithm {
  static constexpr std::string_view kKind = "algorithm";

  std::string name;
  std::string help;
  ActorKind actor;
  UpdateOrder order = UpdateOrder::kSequential;
  CriticKind critic = CriticKind::kCentral;
  /// A JSON object of the options whose defaults it changes, by bare name.
  std::string defaults = "{}";

  // Each of these four replaces a standard part if it is set. They are made once for each team.

  /// In place of the one that `order` names.
  std::function<std::unique_ptr<TeamUpdate>(const TeamUpdateSetup&)> update{};
  std::function<std::unique_ptr<TeamPolicy>(const TeamPolicySetup&)> policy{};
  std::function<CriticLoss(const Config&)> critic_loss{};
  std::function<AdvantageFormula(const Config&)> advantages{};
  /// The options that they read.
  OptionGroups options{};
};

/// The kinds of actor that several algorithms share.
ActorKind clipped_actor();
ActorKind unclipped_actor();
ActorKind trust_region_actor();

/// The kind of a class that is made from an ActorSetup.
template <class Derived>
ActorKind actor_of_class(OptionGroups options) {
  return {make_actor<Derived, OnPolicyBase, ActorSetup>, std::move(options)};
}

/// The same for one that reads PPO's options and `more`.
template <class Derived>
ActorKind actor_like_ppo(const OptionGroups& more = {}) {
  OptionGroups options = clipped_actor().options;
  options.insert(options.end(), more.begin(), more.end());
  return actor_of_class<Derived>(options);
}

/// It bounds both the policy's ratio and the critic's change of value.
extern const Option<double> kClipParam;
/// `ppo_epoch`, for an algorithm that lists PPO's options.
extern const Option<int> kPpoEpochs;

}  // namespace harl
