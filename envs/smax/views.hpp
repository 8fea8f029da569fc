// What the allies and their critic see of a battle. The observation and the world state are laid
// out as in JaxMARL 0.2.0. A kind is one-hot, and a dead unit's features are all 0.
#pragma once

#include <algorithm>
#include <span>

#include "envs/smax/battle.hpp"

namespace harl::smax {

/// Health, offset in sight ranges (2), last move (2), last attack, cooldown, kind.
inline constexpr int kOtherFeatures = 7 + kKindCount;
/// Health, position (2), cooldown, kind.
inline constexpr int kOwnFeatures = 4 + kKindCount;

namespace viewing {

struct Sight {
  bool unlimited;
  bool enemy_actions;
};

template <class Storage>
HARL_PORTABLE float cooldown_share(const BasicBattle<Storage>& battle, int unit) {
  return std::clamp(battle.cooldown[unit] / battle.type(unit).reload_time, 0.0F, 1.0F);
}

template <class Storage>
HARL_PORTABLE void describe_other(const BasicBattle<Storage>& battle, int viewer, int unit,
                                  bool with_action, float* out) {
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

template <class Storage>
HARL_PORTABLE void write_view(const BasicBattle<Storage>& battle, int ally, Sight sight,
                              std::span<float> out) {
  set_all(out, 0.0F);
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

}  // namespace viewing

/// The features of each other unit in sight, then the ally's own. The dead see nothing.
template <class Storage>
HARL_PORTABLE int observation_size(const BasicBattle<Storage>& battle) {
  return (battle.units() - 1) * kOtherFeatures + kOwnFeatures;
}

template <class Storage>
HARL_PORTABLE void write_observation(const BasicBattle<Storage>& battle, int ally,
                                     bool see_enemy_actions, std::span<float> out) {
  viewing::write_view(battle, ally, {.unlimited = false, .enemy_actions = see_enemy_actions}, out);
}

/// Each unit's own features, with position and cooldown unscaled; then each unit's side (1 for an
/// enemy); then each unit's kind as a number.
template <class Storage>
HARL_PORTABLE int world_state_size(const BasicBattle<Storage>& battle) {
  return battle.units() * (kOwnFeatures + 2);
}

template <class Storage>
HARL_PORTABLE void write_world_state(const BasicBattle<Storage>& battle, std::span<float> out) {
  set_all(out, 0.0F);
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

/// The observation that an ally would have if nothing were hidden from it, then its one-hot index.
/// A dead ally keeps only the index, which is the death masking of Yu et al. (2022).
template <class Storage>
HARL_PORTABLE int agent_state_size(const BasicBattle<Storage>& battle) {
  return observation_size(battle) + battle.allies();
}

template <class Storage>
HARL_PORTABLE void write_agent_state(const BasicBattle<Storage>& battle, int ally,
                                     std::span<float> out) {
  viewing::write_view(battle, ally, {.unlimited = true, .enemy_actions = true}, out);
  out[observation_size(battle) + ally] = 1;
}

}  // namespace harl::smax
