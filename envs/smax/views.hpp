// What the allies and their critic see of a battle. The observation and the world state are laid
// out as in JaxMARL 0.2.0. A kind is one-hot, and a dead unit's features are all 0.
#pragma once

#include <span>

#include "envs/smax/battle.hpp"

namespace harl::smax {

/// Health, offset in sight ranges (2), last move (2), last attack, cooldown, kind.
inline constexpr int kOtherFeatures = 7 + kKindCount;
/// Health, position (2), cooldown, kind.
inline constexpr int kOwnFeatures = 4 + kKindCount;

/// The features of each other unit in sight, then the ally's own. The dead see nothing.
int observation_size(const Battle& battle);
void write_observation(const Battle& battle, int ally, bool see_enemy_actions,
                       std::span<float> out);

/// Each unit's own features, with position and cooldown unscaled; then each unit's side (1 for an
/// enemy); then each unit's kind as a number.
int world_state_size(const Battle& battle);
void write_world_state(const Battle& battle, std::span<float> out);

/// The observation that an ally would have if nothing were hidden from it, then its one-hot index.
/// A dead ally keeps only the index, which is the death masking of Yu et al. (2022).
int agent_state_size(const Battle& battle);
void write_agent_state(const Battle& battle, int ally, std::span<float> out);

}  // namespace harl::smax
