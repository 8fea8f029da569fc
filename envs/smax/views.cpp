#include "envs/smax/views.hpp"

#include <algorithm>

namespace harl::smax {
namespace {

struct Sight {
  bool unlimited;
  bool enemy_actions;
};

float cooldown_share(const Battle& battle, int unit) {
  return std::clamp(battle.cooldown[unit] / battle.type(unit).reload_time, 0.0F, 1.0F);
}

void describe_other(const Battle& battle, int viewer, int unit, bool with_action, float* out) {
  const Offset offset = battle.offset(viewer, unit);
  const float sight_range = battle.type(viewer).sight_range;
  out[0] = battle.health_share(unit);
  out[1] = offset.x / sight_range;
  out[2] = offset.y / sight_range;
  if (with_action) {
    const int action = battle.action[unit];
    out[3] = heading(action).x;
    out[4] = heading(action).y;
    if (action >= kFirstAttack) out[5] = action / static_cast<float>(battle.action_count(unit) - 1);
  }
  out[6] = cooldown_share(battle, unit);
  out[7 + battle.kind[unit]] = 1;
}

void write_view(const Battle& battle, int ally, Sight sight, std::span<float> out) {
  std::ranges::fill(out, 0.0F);
  if (!battle.alive(ally)) return;
  float* features = out.data();
  for (int unit = 0; unit < battle.units(); ++unit) {
    if (unit == ally) continue;
    if (sight.unlimited ? battle.alive(unit) : battle.sees(ally, unit)) {
      describe_other(battle, ally, unit, sight.enemy_actions || battle.is_ally(unit), features);
    }
    features += kOtherFeatures;
  }
  features[0] = battle.health_share(ally);
  features[1] = battle.x[ally] / kMapSize;
  features[2] = battle.y[ally] / kMapSize;
  features[3] = cooldown_share(battle, ally);
  features[4 + battle.kind[ally]] = 1;
}

}  // namespace

int observation_size(const Battle& battle) {
  return (battle.units() - 1) * kOtherFeatures + kOwnFeatures;
}

void write_observation(const Battle& battle, int ally, bool see_enemy_actions,
                       std::span<float> out) {
  write_view(battle, ally, {.unlimited = false, .enemy_actions = see_enemy_actions}, out);
}

int world_state_size(const Battle& battle) { return battle.units() * (kOwnFeatures + 2); }

void write_world_state(const Battle& battle, std::span<float> out) {
  std::ranges::fill(out, 0.0F);
  const std::span<float> sides = out.subspan(battle.units() * kOwnFeatures);
  const std::span<float> kinds = sides.subspan(battle.units());
  for (int unit = 0; unit < battle.units(); ++unit) {
    sides[unit] = battle.is_ally(unit) ? 0 : 1;
    kinds[unit] = battle.kind[unit];
    if (!battle.alive(unit)) continue;
    float* features = &out[unit * kOwnFeatures];
    features[0] = battle.health_share(unit);
    features[1] = battle.x[unit];
    features[2] = battle.y[unit];
    features[3] = battle.cooldown[unit];
    features[4 + battle.kind[unit]] = 1;
  }
}

int agent_state_size(const Battle& battle) { return observation_size(battle) + battle.allies(); }

void write_agent_state(const Battle& battle, int ally, std::span<float> out) {
  write_view(battle, ally, {.unlimited = true, .enemy_actions = true}, out);
  out[observation_size(battle) + ally] = 1;
}

}  // namespace harl::smax
