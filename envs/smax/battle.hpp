// The rules of a SMAX battle, as JaxMARL 0.2.0 has them. Nothing here is random.
//
// A step is eight ticks of 1/16 s, in which every unit repeats one action. In a tick all units act
// at once, so the last two can kill each other:
//   1. A unit whose weapon is ready and whose target is alive and in range deals its damage.
//   2. A moving unit advances at its speed, but not beyond the edge of the map.
//   3. Units without health die, and so do those at the edge if the walls are deadly.
//   4. Each of two living units that overlap is pushed back by half the overlap.
//
// The arithmetic is in single precision, as the original's is.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "envs/smax/maps.hpp"
#include "envs/smax/storage.hpp"
#include "harl/core/util/archive.hpp"

namespace harl::smax {

/// `kFirstAttack + k` attacks the k-th opponent, as `Battle::opponent` counts them.
enum Action : int { kNorth, kEast, kSouth, kWest, kStop, kFirstAttack };

inline constexpr int kTicksPerStep = 8;
inline constexpr float kTickSeconds = 1.0F / 16;

struct Offset {
  float x = 0;
  float y = 0;

  HARL_PORTABLE float squared_length() const { return x * x + y * y; }
  HARL_PORTABLE bool within(float range) const { return squared_length() < range * range; }
};

/// The unit vector of a move, and zero for any other action.
HARL_PORTABLE inline Offset heading(int action) {
  static constexpr std::array<Offset, kFirstAttack> kHeadings = {
      {{0, 1}, {1, 0}, {0, -1}, {-1, 0}, {0, 0}}};
  return kHeadings[std::min<int>(action, kStop)];
}

/// All units on the map: the allies, then the enemies.
template <class Storage>
class BasicBattle {
 public:
  template <class T>
  using Array = Storage::template Array<T>;

  HARL_PORTABLE BasicBattle(int ally_count, int unit_count, bool deadly_walls, Storage& storage)
      : kind(storage.template take<int>(unit_count)),
        x(storage.template take<float>(unit_count)),
        y(storage.template take<float>(unit_count)),
        health(storage.template take<float>(unit_count)),
        cooldown(storage.template take<float>(unit_count)),
        action(storage.template take<int>(unit_count)),
        allies_(ally_count),
        deadly_walls_(deadly_walls),
        damage_(storage.template take<float>(unit_count)),
        health_before_(storage.template take<float>(unit_count)),
        discs_(storage.template take<Disc>(unit_count)),
        fired_(storage.template take<int>(unit_count)) {}

  HARL_PORTABLE int allies() const { return allies_; }
  HARL_PORTABLE int enemies() const { return units() - allies_; }
  HARL_PORTABLE int units() const { return static_cast<int>(kind.size()); }
  HARL_PORTABLE bool is_ally(int unit) const { return unit < allies_; }
  HARL_PORTABLE bool alive(int unit) const { return health[unit] > 0; }
  HARL_PORTABLE const UnitType& type(int unit) const {
    // A GPU can read a function's own table, but none at namespace scope.
    static constexpr std::array<UnitType, kKindCount> kTypes = kUnitTypes;
    return kTypes[kind[unit]];
  }
  HARL_PORTABLE float health_share(int unit) const { return health[unit] / type(unit).full_health; }
  HARL_PORTABLE Offset offset(int from, int to) const { return {x[to] - x[from], y[to] - y[from]}; }

  HARL_PORTABLE int action_count(int unit) const {
    return kFirstAttack + (is_ally(unit) ? enemies() : allies_);
  }
  /// Allies count the enemies forwards, and enemies count the allies backwards.
  HARL_PORTABLE int opponent(int unit, int k) const {
    return is_ally(unit) ? allies_ + k : allies_ - 1 - k;
  }
  /// Whether `target` is alive and within the attack range of `unit`.
  HARL_PORTABLE bool reaches(int unit, int target) const {
    return alive(target) && offset(unit, target).within(type(unit).attack_range);
  }
  /// Whether `other` is alive and within the sight range of `viewer`.
  HARL_PORTABLE bool sees(int viewer, int other) const {
    return alive(other) && offset(viewer, other).within(type(viewer).sight_range);
  }

  /// Whether a unit fired in the last step. That is only for drawing, and is not saved.
  HARL_PORTABLE bool fired(int unit) const { return fired_[unit] != 0; }

  HARL_PORTABLE int dead_allies() const { return count_dead(0, allies_); }
  HARL_PORTABLE int dead_enemies() const { return count_dead(allies_, units()); }
  HARL_PORTABLE bool decided() const {
    return dead_allies() == allies_ || dead_enemies() == enemies();
  }
  /// A battle in which everyone died is not won.
  HARL_PORTABLE bool won() const { return dead_enemies() == enemies() && dead_allies() < allies_; }

  /// Readies units whose kinds and positions have been set.
  HARL_PORTABLE void begin();

  /// Plays one step of every unit's `action`. A unit that fires, which none can do twice in a step,
  /// takes its `jitter` longer than usual to reload. Returns the allies' reward: the mean share of
  /// their full health that the enemies lost, plus 1 for a win.
  HARL_PORTABLE float advance(std::span<const float> jitter);

  void serialize(const Archive& archive);
  /// Takes all that `serialize` saves from a battle on the same map.
  template <class Other>
  void copy_from(const BasicBattle<Other>& other) {
    std::ranges::copy(other.kind, kind.begin());
    std::ranges::copy(other.x, x.begin());
    std::ranges::copy(other.y, y.begin());
    std::ranges::copy(other.health, health.begin());
    std::ranges::copy(other.cooldown, cooldown.begin());
    std::ranges::copy(other.action, action.begin());
  }

  Array<int> kind;
  Array<float> x;
  Array<float> y;
  /// 0 for the dead.
  Array<float> health;
  /// Seconds until the weapon is ready. It goes on falling below 0, and the state shows that.
  Array<float> cooldown;
  /// Set before a step, and observed after it.
  Array<int> action;

 private:
  struct Disc {
    int unit;
    float x;
    float y;
    float radius;
    Offset push;
  };

  static constexpr float kWinBonus = 1;
  /// Keeps the push between two units on the same spot finite.
  static constexpr float kDistanceGuard = 1e-6F;

  HARL_PORTABLE static bool at_wall(float coordinate) {
    return coordinate <= 0 || coordinate >= kMapSize;
  }
  HARL_PORTABLE static float on_map(float coordinate) {
    const float edge = kMapSize;  // A GPU cannot refer to the constant itself.
    return std::clamp(coordinate, 0.0F, edge);
  }

  HARL_PORTABLE int count_dead(int first, int end) const;
  HARL_PORTABLE void fire(std::span<const float> jitter);
  HARL_PORTABLE void move_and_take_damage();
  HARL_PORTABLE void push_apart();

  int allies_;
  bool deadly_walls_;

  // Scratch space, which carries nothing from one step to the next.
  Array<float> damage_;
  Array<float> health_before_;
  Array<Disc> discs_;
  Array<int> fired_;
};

/// A battle whose arrays are vectors.
class Battle : public BasicBattle<OwnStorage> {
 public:
  Battle(const Map& map, bool deadly_walls);
  explicit Battle(const BasicBattle& battle) : BasicBattle(battle) {}

 private:
  Battle(const Map& map, bool deadly_walls, OwnStorage storage);
};

template <class Storage>
HARL_PORTABLE int BasicBattle<Storage>::count_dead(int first, int end) const {
  int dead = 0;
  for (int unit = first; unit < end; ++unit) dead += health[unit] == 0 ? 1 : 0;
  return dead;
}

template <class Storage>
HARL_PORTABLE void BasicBattle<Storage>::begin() {
  for (int unit = 0; unit < units(); ++unit) health[unit] = type(unit).full_health;
  set_all(cooldown, 0);
  set_all(action, kStop);
  set_all(fired_, 0);
  push_apart();
}

template <class Storage>
HARL_PORTABLE float BasicBattle<Storage>::advance(std::span<const float> jitter) {
  for (int unit = 0; unit < units(); ++unit) health_before_[unit] = health[unit];
  set_all(fired_, 0);
  for (int tick = 0; tick < kTicksPerStep; ++tick) {
    fire(jitter);
    move_and_take_damage();
    push_apart();
  }
  float lost = 0;
  for (int enemy = allies_; enemy < units(); ++enemy) {
    lost += (health_before_[enemy] - health[enemy]) / type(enemy).full_health;
  }
  return lost / enemies() + (won() ? kWinBonus : 0);
}

template <class Storage>
HARL_PORTABLE void BasicBattle<Storage>::fire(std::span<const float> jitter) {
  set_all(damage_, 0);
  for (int unit = 0; unit < units(); ++unit) {
    if (action[unit] >= kFirstAttack && cooldown[unit] <= 0 && alive(unit)) {
      const int target = opponent(unit, action[unit] - kFirstAttack);
      if (reaches(unit, target)) {
        damage_[target] += type(unit).damage;
        cooldown[unit] = type(unit).reload_time + jitter[unit];
        fired_[unit] = 1;
        continue;
      }
    }
    cooldown[unit] -= kTickSeconds;
  }
}

template <class Storage>
HARL_PORTABLE void BasicBattle<Storage>::move_and_take_damage() {
  for (int unit = 0; unit < units(); ++unit) {
    if (!alive(unit)) continue;
    const Offset direction = heading(action[unit]);
    const float stride = type(unit).speed * kTickSeconds;
    x[unit] = on_map(x[unit] + direction.x * stride);
    y[unit] = on_map(y[unit] + direction.y * stride);
    const bool crashed = deadly_walls_ && (at_wall(x[unit]) || at_wall(y[unit]));
    health[unit] = crashed ? 0 : std::max(health[unit] - damage_[unit], 0.0F);
  }
}

template <class Storage>
HARL_PORTABLE void BasicBattle<Storage>::push_apart() {
  int count = 0;
  for (int unit = 0; unit < units(); ++unit) {
    if (alive(unit)) discs_[count++] = {unit, x[unit], y[unit], type(unit).radius};
  }
  // Every push comes from the positions in `discs_`, which do not change here.
  for (int i = 0; i < count; ++i) {
    Disc disc = discs_[i];
    for (int j = i + 1; j < count; ++j) {
      Disc& other = discs_[j];
      const Offset apart{disc.x - other.x, disc.y - other.y};
      const float contact = disc.radius + other.radius;
      if (!apart.within(contact)) continue;
      const float distance = std::sqrt(apart.squared_length()) + kDistanceGuard;
      const float share = std::max(contact / distance - 1, 0.0F) / 2;
      disc.push.x += apart.x * share;
      disc.push.y += apart.y * share;
      other.push.x -= apart.x * share;
      other.push.y -= apart.y * share;
    }
    x[disc.unit] += disc.push.x;
    y[disc.unit] += disc.push.y;
  }
}

template <class Storage>
void BasicBattle<Storage>::serialize(const Archive& archive) {
  archive.bounded_field("kind", kind, 0, kKindCount - 1);
  if (archive.restoring()) set_all(fired_, 0);
  archive.field("x", x);
  archive.field("y", y);
  archive.field("health", health);
  archive.field("cooldown", cooldown);
  const std::span<int> actions(action);
  archive.bounded_field("ally_action", actions.first(allies_), 0, action_count(0) - 1);
  archive.bounded_field("enemy_action", actions.subspan(allies_), 0, action_count(allies_) - 1);
}

}  // namespace harl::smax
