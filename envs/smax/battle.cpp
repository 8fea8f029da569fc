#include "envs/smax/battle.hpp"

#include <algorithm>
#include <cmath>

namespace harl::smax {
namespace {

constexpr float kWinBonus = 1;
/// Keeps the push between two units on the same spot finite.
constexpr float kDistanceGuard = 1e-6F;

bool at_wall(float coordinate) { return coordinate <= 0 || coordinate >= kMapSize; }

}  // namespace

Battle::Battle(const Map& map, bool deadly_walls)
    : kind(map.allies + map.enemies),
      x(kind.size()),
      y(kind.size()),
      health(kind.size()),
      cooldown(kind.size()),
      action(kind.size()),
      allies_(map.allies),
      deadly_walls_(deadly_walls),
      damage_(kind.size()),
      health_before_(kind.size()),
      discs_(kind.size()),
      fired_(kind.size()) {}

int Battle::count_dead(int first, int end) const {
  return std::count(health.begin() + first, health.begin() + end, 0.0F);
}

void Battle::begin() {
  for (int unit = 0; unit < units(); ++unit) health[unit] = type(unit).full_health;
  std::ranges::fill(cooldown, 0);
  std::ranges::fill(action, kStop);
  std::ranges::fill(fired_, 0);
  push_apart();
}

float Battle::advance(std::span<const float> jitter) {
  std::ranges::copy(health, health_before_.begin());
  std::ranges::fill(fired_, 0);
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

void Battle::fire(std::span<const float> jitter) {
  std::ranges::fill(damage_, 0);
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

void Battle::move_and_take_damage() {
  for (int unit = 0; unit < units(); ++unit) {
    if (!alive(unit)) continue;
    const Offset direction = heading(action[unit]);
    const float stride = type(unit).speed * kTickSeconds;
    x[unit] = std::clamp(x[unit] + direction.x * stride, 0.0F, kMapSize);
    y[unit] = std::clamp(y[unit] + direction.y * stride, 0.0F, kMapSize);
    const bool crashed = deadly_walls_ && (at_wall(x[unit]) || at_wall(y[unit]));
    health[unit] = crashed ? 0 : std::max(health[unit] - damage_[unit], 0.0F);
  }
}

void Battle::push_apart() {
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

void Battle::serialize(const Archive& archive) {
  archive.bounded_field("kind", kind, 0, kKindCount - 1);
  if (archive.restoring()) std::ranges::fill(fired_, 0);
  archive.field("x", x);
  archive.field("y", y);
  archive.field("health", health);
  archive.field("cooldown", cooldown);
  const std::span<int> actions(action);
  archive.bounded_field("ally_action", actions.first(allies_), 0, action_count(0) - 1);
  archive.bounded_field("enemy_action", actions.subspan(allies_), 0, action_count(allies_) - 1);
}

}  // namespace harl::smax
