#include "envs/smax/heuristic_enemy.hpp"

#include <algorithm>
#include <limits>

namespace harl::smax {
namespace {

constexpr int kNobody = -1;

/// One of the allies that are `eligible`, all as likely.
int random_ally(const Battle& battle, const auto& eligible, RandomStream& random) {
  int count = 0;
  for (int ally = 0; ally < battle.allies(); ++ally) count += eligible(ally);
  if (count == 0) return kNobody;
  int to_skip = random.below(count);
  for (int ally = 0;; ++ally) {
    if (eligible(ally) && to_skip-- == 0) return ally;
  }
}

int closest_in_range(const Battle& battle, int unit) {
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

int move_along(Offset way) {
  const std::array<float, kStop> progress = {way.y, way.x, -way.y, -way.x};
  return std::ranges::max_element(progress) - progress.begin();
}

}  // namespace

HeuristicEnemy::HeuristicEnemy(const Map& map, AttackMode mode)
    : allies_(map.allies),
      mode_(mode),
      destination_x_(map.enemies),
      destination_y_(map.enemies),
      target_(map.enemies) {}

void HeuristicEnemy::begin(const Battle& battle) {
  for (int enemy = 0; enemy < battle.enemies(); ++enemy) {
    destination_x_[enemy] = kMapSize - battle.x[allies_ + enemy];
    destination_y_[enemy] = kMapSize - battle.y[allies_ + enemy];
  }
  std::ranges::fill(target_, kNobody);
}

void HeuristicEnemy::give_orders(Battle& battle, RandomStream& random) {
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

int HeuristicEnemy::pick_target(const Battle& battle, int unit, RandomStream& random) const {
  if (mode_ == AttackMode::kClosest) return closest_in_range(battle, unit);
  return random_ally(battle, [&](int ally) { return battle.reaches(unit, ally); }, random);
}

int HeuristicEnemy::pick_move(const Battle& battle, int unit, RandomStream& random) const {
  const int prey = random_ally(battle, [&](int ally) { return battle.sees(unit, ally); }, random);
  if (prey != kNobody) return move_along(battle.offset(unit, prey));
  const int enemy = unit - allies_;
  return move_along(
      {destination_x_[enemy] - battle.x[unit], destination_y_[enemy] - battle.y[unit]});
}

void HeuristicEnemy::serialize(const Archive& archive) {
  archive.field("destination_x", destination_x_);
  archive.field("destination_y", destination_y_);
  archive.bounded_field("target", target_, kNobody, allies_ - 1);
}

}  // namespace harl::smax
