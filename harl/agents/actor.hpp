#pragma once

#include <memory>
#include <span>
#include <type_traits>

#include "harl/buffers/rollout.hpp"
#include "harl/core/util/random.hpp"

namespace harl {

/// Whatever chooses an agent's actions: a policy that learns, or a script.
class Actor {
 public:
  virtual ~Actor() = default;

  virtual ActorWidths widths() const = 0;

  /// Reads step t of `agent` (obs, rnn_states, masks, available_actions) in some environments, and
  /// writes its actions, their log-probabilities and the next rnn_states. `random` has a stream for
  /// every environment. Threads call it at the same time, on different environments.
  virtual void act(ActorBuffer& agent, int t, Range envs, std::span<RandomStream> random,
                   bool deterministic) const = 0;

  /// Whether its `train` or `update` reads or writes the elements of its rollout's arrays, which
  /// must then be on the host. One that learns through `ascend` and `descend` alone can say no.
  virtual bool needs_host_arrays() const { return !stays_on_gpu(); }

  /// Whether `act` is known to be its policy's own, which a stepper may then batch with others.
  bool has_standard_act() const { return has_standard_act_; }

  /// Samples actions to learn from.
  void get_actions(ActorBuffer& agent, int t, Range envs, std::span<RandomStream> random) const {
    act(agent, t, envs, random, false);
  }

  /// A released name, for the opposite of `needs_host_arrays`.
  virtual bool stays_on_gpu() const { return false; }

 private:
  template <class Derived, class Standard, class Setup>
  friend std::unique_ptr<Derived> make_actor(const Setup& setup);

  bool has_standard_act_ = false;
};

/// Makes an actor, and notes whether its `act` is still that of the class `Standard`. That cannot
/// be told once its type is forgotten, so the `act` of an actor made otherwise is always called.
template <class Derived, class Standard, class Setup>
std::unique_ptr<Derived> make_actor(const Setup& setup) {
  auto actor = std::make_unique<Derived>(setup);
  static_cast<Actor&>(*actor).has_standard_act_ =
      requires { requires std::is_same_v<decltype(&Derived::act), decltype(&Standard::act)>; };
  return actor;
}

}  // namespace harl
