// The scripted opponent of JaxMARL 0.2.0's HeuristicEnemySMAX. Each enemy, at each step:
//   1. keeps attacking its target while that is alive and in range;
//   2. or else attacks the closest ally in range, or a random one;
//   3. or else moves towards an ally that it sees, drawn anew at every step;
//   4. or else moves towards the point across the middle of the map from where it started.
// It moves along the axis on which it has farther to go, and never stands still.
#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

#include "envs/smax/battle.hpp"
#include "harl/core/util/random.hpp"

namespace harl::smax {

enum class AttackMode { kClosest, kRandom };

template <class Storage>
class BasicHeuristicEnemy {
 public:
  HARL_PORTABLE BasicHeuristicEnemy(int allies, int enemies, AttackMode mode, Storage& storage)
      : allies_(allies),
        mode_(mode),
        destination_x_(storage.template take<float>(enemies)),
        destination_y_(storage.template take<float>(enemies)),
        target_(storage.template take<int>(enemies)) {}

  /// Takes command in a battle that has just been deployed.
  HARL_PORTABLE void begin(const BasicBattle<Storage>& battle) {
    for (int enemy = 0; enemy < battle.enemies(); ++enemy) {
      destination_x_[enemy] = kMapSize - battle.x[allies_ + enemy];
      destination_y_[enemy] = kMapSize - battle.y[allies_ + enemy];
    }
    set_all(target_, kNobody);
  }

  /// Sets the enemies' `action`.
  HARL_PORTABLE void give_orders(BasicBattle<Storage>& battle, RandomStream& random) {
    for (int unit = allies_; unit < battle.units(); ++unit) {
      int& target = target_[unit - allies_];
      if (!battle.alive(unit)) {
        target = kNobody;
        battle.action[unit] = kStop;
        continue;
      }
      if (target == kNobody || !battle.reaches(unit, target)) {
        target = pick_target(battle, unit, random);
      }
      // Counting backwards twice gives the number that the enemy has for the ally.
      battle.action[unit] = target == kNobody ? pick_move(battle, unit, random)
                                              : kFirstAttack + battle.opponent(unit, target);
    }
  }

  void serialize(const Archive& archive) {
    archive.field("destination_x", destination_x_);
    archive.field("destination_y", destination_y_);
    archive.bounded_field("target", target_, kNobody, allies_ - 1);
  }

  /// Takes all that `serialize` saves from the enemy of a battle on the same map.
  template <class Other>
  void copy_from(const BasicHeuristicEnemy<Other>& other) {
    std::ranges::copy(other.destination_x_, destination_x_.begin());
    std::ranges::copy(other.destination_y_, destination_y_.begin());
    std::ranges::copy(other.target_, target_.begin());
  }

 private:
  template <class Other>
  friend class BasicHeuristicEnemy;

  static constexpr int kNobody = -1;

  /// One of the allies that are `eligible`, all as likely.
  HARL_PORTABLE static int random_ally(const BasicBattle<Storage>& battle, const auto& eligible,
                                       RandomStream& random) {
    int count = 0;
    for (int ally = 0; ally < battle.allies(); ++ally) count += eligible(ally);
    if (count == 0) return kNobody;
    int to_skip = random.below(count);
    for (int ally = 0;; ++ally) {
      if (eligible(ally) && to_skip-- == 0) return ally;
    }
  }

  HARL_PORTABLE static int closest_in_range(const BasicBattle<Storage>& battle, int unit) {
    int closest = kNobody;
    float least = std::numeric_limits<float>::infinity();
    for (int k = 0; k < battle.allies(); ++k) {
      const int ally = battle.opponent(unit, k);
      const float squared_distance = battle.offset(unit, ally).squared_length();
      if (squared_distance < least && battle.reaches(unit, ally)) {
        closest = ally;
        least = squared_distance;
      }
    }
    return closest;
  }

  HARL_PORTABLE static int move_along(Offset way) {
    const std::array<float, kStop> progress = {way.y, way.x, -way.y, -way.x};
    int best = 0;
    for (int move = 1; move < kStop; ++move) {
      if (progress[move] > progress[best]) best = move;
    }
    return best;
  }

  HARL_PORTABLE int pick_target(const BasicBattle<Storage>& battle, int unit,
                                RandomStream& random) const {
    if (mode_ == AttackMode::kClosest) return closest_in_range(battle, unit);
    return random_ally(battle, [&](int ally) { return battle.reaches(unit, ally); }, random);
  }

  HARL_PORTABLE int pick_move(const BasicBattle<Storage>& battle, int unit,
                              RandomStream& random) const {
    const int prey = random_ally(battle, [&](int ally) { return battle.sees(unit, ally); }, random);
    if (prey != kNobody) return move_along(battle.offset(unit, prey));
    const int enemy = unit - allies_;
    return move_along(
        {destination_x_[enemy] - battle.x[unit], destination_y_[enemy] - battle.y[unit]});
  }

  int allies_;
  AttackMode mode_;
  // One element for each enemy.
  Storage::template Array<float> destination_x_;
  Storage::template Array<float> destination_y_;
  /// The ally that it attacked in the last step, or -1.
  Storage::template Array<int> target_;
};

/// The enemy of a `Battle`.
class HeuristicEnemy : public BasicHeuristicEnemy<OwnStorage> {
 public:
  HeuristicEnemy(const Map& map, AttackMode mode);

 private:
  HeuristicEnemy(const Map& map, AttackMode mode, OwnStorage storage);
};

}  // namespace harl::smax
