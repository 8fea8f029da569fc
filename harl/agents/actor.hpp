#pragma once

#include <span>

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

  /// Whether it has no use for the host's arrays in a run on a GPU: it acts as its policy does, and
  /// learns through `ascend` or `descend` alone. Its `act` is then not called. Otherwise it works
  /// on the host's arrays there too, and they are copied to and fro.
  virtual bool stays_on_gpu() const { return false; }

  /// Samples actions to learn from.
  void get_actions(ActorBuffer& agent, int t, Range envs, std::span<RandomStream> random) const {
    act(agent, t, envs, random, false);
  }
};

}  // namespace harl
