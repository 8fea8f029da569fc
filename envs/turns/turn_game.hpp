#pragma once

#include <algorithm>
#include <string>

#include "envs/environment.hpp"
#include "harl/core/util/text.hpp"

namespace harl {

/// A game in which one player moves at a time, by a Discrete action. The players are "player_0",
/// "player_1" and so on, and each has its own view of the state. An action that the rules forbid
/// counts as the first that they allow.
class TurnGame : public Environment {
 public:
  struct Sizes {
    int players;
    int observation;
    int state;
    int actions;
  };
  enum class Players { kRivals, kTeammates };

  const TaskSpec& spec() const final { return spec_; }
  bool is_absent(int agent) const final { return agent != mover(); }

  void step(Actions actions, const Outcome& outcome, RandomStream& /*random*/) final {
    int action = static_cast<int>(actions[mover()][0]);
    for (int next = 0; !allows(action) && next < action_count_; ++next) action = next;
    if (play(action, outcome.rewards)) std::ranges::fill(outcome.terminated, 1);
  }

  void available_actions(int agent, std::span<uint8_t> mask) const final {
    for (int action = 0; action < action_count_; ++action)
      mask[action] = agent == mover() && allows(action) ? 1 : 0;
  }

 protected:
  /// All that is observed lies in [0, 1].
  TurnGame(std::string name, Sizes sizes, Players players) : action_count_(sizes.actions) {
    spec_.name = std::move(name);
    for (int player = 0; player < sizes.players; ++player) {
      spec_.agents.push_back({text("player_{}", player), Space::box(sizes.observation, 0, 1),
                              Space::discrete(sizes.actions), true,
                              players == Players::kRivals ? text("side_{}", player) : "team"});
    }
    spec_.state = Space::box(sizes.state, 0, 1);
    spec_.state_per_agent = spec_.takes_turns = spec_.observations_are_finite = true;
    spec_.rewards_are_shared = players == Players::kTeammates;
  }

  virtual int mover() const = 0;
  virtual bool allows(int action) const = 0;
  /// Returns whether the game is over. All chance is drawn when it starts.
  virtual bool play(int action, std::span<float> rewards) = 0;

  TaskSpec spec_;

 private:
  int action_count_;
};

}  // namespace harl
