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

#include <array>
#include <span>
#include <vector>

#include "envs/smax/maps.hpp"
#include "harl/core/util/archive.hpp"

namespace harl::smax {

/// `kFirstAttack + k` attacks the k-th opponent, as `Battle::opponent` counts them.
enum Action : int { kNorth, kEast, kSouth, kWest, kStop, kFirstAttack };

inline constexpr int kTicksPerStep = 8;
inline constexpr float kTickSeconds = 1.0F / 16;

struct Offset {
  float x = 0;
  float y = 0;

  float squared_length() const { return x * x + y * y; }
  bool within(float range) const { return squared_length() < range * range; }
};

/// The unit vector of a move, and zero for any other action.
inline Offset heading(int action) {
  static constexpr std::array<Offset, kStop> kHeadings = {{{0, 1}, {1, 0}, {0, -1}, {-1, 0}}};
  return action < kStop ? kHeadings[action] : Offset{};
}

/// All units on the map: the allies, then the enemies.
class Battle {
 public:
  Battle(const Map& map, bool deadly_walls);

  int allies() const { return allies_; }
  int enemies() const { return units() - allies_; }
  int units() const { return static_cast<int>(kind.size()); }
  bool is_ally(int unit) const { return unit < allies_; }
  bool alive(int unit) const { return health[unit] > 0; }
  const UnitType& type(int unit) const { return kUnitTypes[kind[unit]]; }
  float health_share(int unit) const { return health[unit] / type(unit).full_health; }
  Offset offset(int from, int to) const { return {x[to] - x[from], y[to] - y[from]}; }

  int action_count(int unit) const { return kFirstAttack + (is_ally(unit) ? enemies() : allies_); }
  /// Allies count the enemies forwards, and enemies count the allies backwards.
  int opponent(int unit, int k) const { return is_ally(unit) ? allies_ + k : allies_ - 1 - k; }
  /// Whether `target` is alive and within the attack range of `unit`.
  bool reaches(int unit, int target) const {
    return alive(target) && offset(unit, target).within(type(unit).attack_range);
  }
  /// Whether `other` is alive and within the sight range of `viewer`.
  bool sees(int viewer, int other) const {
    return alive(other) && offset(viewer, other).within(type(viewer).sight_range);
  }

  /// Whether a unit fired in the last step. That is only for drawing, and is not saved.
  bool fired(int unit) const { return fired_[unit] != 0; }

  int dead_allies() const { return count_dead(0, allies_); }
  int dead_enemies() const { return count_dead(allies_, units()); }
  bool decided() const { return dead_allies() == allies_ || dead_enemies() == enemies(); }
  /// A battle in which everyone died is not won.
  bool won() const { return dead_enemies() == enemies() && dead_allies() < allies_; }

  /// Readies units whose kinds and positions have been set.
  void begin();

  /// Plays one step of every unit's `action`. A unit that fires, which none can do twice in a step,
  /// takes its `jitter` longer than usual to reload. Returns the allies' reward: the mean share of
  /// their full health that the enemies lost, plus 1 for a win.
  float advance(std::span<const float> jitter);

  void serialize(const Archive& archive);

  std::vector<int> kind;
  std::vector<float> x;
  std::vector<float> y;
  /// 0 for the dead.
  std::vector<float> health;
  /// Seconds until the weapon is ready. It goes on falling below 0, and the state shows that.
  std::vector<float> cooldown;
  /// Set before a step, and observed after it.
  std::vector<int> action;

 private:
  struct Disc {
    int unit;
    float x;
    float y;
    float radius;
    Offset push;
  };

  int count_dead(int first, int end) const;
  void fire(std::span<const float> jitter);
  void move_and_take_damage();
  void push_apart();

  int allies_;
  bool deadly_walls_;

  // Scratch space, which carries nothing from one step to the next.
  std::vector<float> damage_;
  std::vector<float> health_before_;
  std::vector<Disc> discs_;
  std::vector<int> fired_;
};

}  // namespace harl::smax
