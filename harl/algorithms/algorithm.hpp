#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "harl/agents/on_policy_base.hpp"
#include "harl/core/config/registry.hpp"

namespace harl {

enum class UpdateOrder {
  /// Agents take turns, and each weighs its steps by how the earlier ones have changed.
  kSequential,
  /// Each actor trains as if the others stood still.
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
};

/// How an actor learns, and the options that it reads beyond those of every team.
struct ActorKind {
  std::function<std::unique_ptr<OnPolicyBase>(const ActorSetup&)> make;
  OptionGroups options;
};

/// An algorithm is a loss and an update order. A file registers one with
/// `const Registration<Algorithm> registration({...});`.
struct Algorithm {
  static constexpr std::string_view kKind = "algorithm";

  std::string name;
  std::string help;
  ActorKind actor;
  UpdateOrder order;
  CriticKind critic = CriticKind::kCentral;
  /// A JSON object of the options whose defaults it changes, by bare name.
  std::string defaults = "{}";
};

/// The kinds of actor that several algorithms share.
ActorKind clipped_actor();
ActorKind unclipped_actor();
ActorKind trust_region_actor();

/// The kind of a class that is made from an ActorSetup, and reads PPO's options and `more`.
template <class Derived>
ActorKind actor_like_ppo(const OptionGroups& more = {}) {
  OptionGroups options = clipped_actor().options;
  options.insert(options.end(), more.begin(), more.end());
  return {[](const ActorSetup& setup) { return std::make_unique<Derived>(setup); }, options};
}

/// It bounds both the policy's ratio and the critic's change of value.
extern const Option<double> kClipParam;
/// `ppo_epoch`, for an algorithm that lists PPO's options.
extern const Option<int> kPpoEpochs;

}  // namespace harl
