// The scripted opponent of JaxMARL 0.2.0's HeuristicEnemySMAX. Each enemy, at each step:
//   1. keeps attacking its target while that is alive and in range;
//   2. or else attacks the closest ally in range, or a random one;
//   3. or else moves towards an ally that it sees, drawn anew at every step;
//   4. or else moves towards the point across the middle of the map from where it started.
// It moves along the axis on which it has farther to go, and never stands still.
#pragma once

#include <vector>

#include "envs/smax/battle.hpp"
#include "harl/core/util/random.hpp"

namespace harl::smax {

enum class AttackMode { kClosest, kRandom };

class HeuristicEnemy {
 public:
  HeuristicEnemy(const Map& map, AttackMode mode);

  /// Takes command in a battle that has just been deployed.
  void begin(const Battle& battle);
  /// Sets the enemies' `action`.
  void give_orders(Battle& battle, RandomStream& random);

  void serialize(const Archive& archive);

 private:
  int pick_target(const Battle& battle, int unit, RandomStream& random) const;
  int pick_move(const Battle& battle, int unit, RandomStream& random) const;

  int allies_;
  AttackMode mode_;
  // One element for each enemy.
  std::vector<float> destination_x_;
  std::vector<float> destination_y_;
  /// The ally that it attacked in the last step, or -1.
  std::vector<int> target_;
};

}  // namespace harl::smax
