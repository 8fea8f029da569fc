// How a battle starts, as in JaxMARL 0.2.0.
//
// On a map with fixed armies, each army is a cluster: the allies at a quarter of the width and the
// enemies at three quarters. A cluster is uniform in a square of side 4.
//
// On a smacv2 map the allies' kinds are uniform, and the enemies have the same. Half the battles
// are mirrored: the allies are anywhere in the west half and the enemies are their reflection. In
// the others one army, either as likely, is a cluster in the middle. Each unit of the other joins
// one of four clusters, which lie anywhere on the lines from the middle to the four corners and may
// stick out of the map.
#pragma once

#include <array>
#include <span>

#include "envs/smax/battle.hpp"
#include "envs/smax/maps.hpp"
#include "harl/core/util/random.hpp"

namespace harl::smax {
namespace formations {

inline constexpr float kMiddle = kMapSize / 2;
inline constexpr double kClusterReach = 2;

/// `centre` is measured from the middle of the map.
template <class Storage>
HARL_PORTABLE void join_cluster(BasicBattle<Storage>& battle, int unit, Offset centre,
                                RandomStream& random) {
  battle.x[unit] = kMiddle + centre.x + random.uniform(-kClusterReach, kClusterReach);
  battle.y[unit] = kMiddle + centre.y + random.uniform(-kClusterReach, kClusterReach);
}

template <class Storage>
HARL_PORTABLE void face_off(BasicBattle<Storage>& battle, RandomStream& random) {
  for (int unit = 0; unit < battle.units(); ++unit) {
    join_cluster(battle, unit, {battle.is_ally(unit) ? -kMiddle / 2 : kMiddle / 2, 0}, random);
  }
}

template <class Storage>
HARL_PORTABLE void mirror(BasicBattle<Storage>& battle, RandomStream& random) {
  for (int ally = 0; ally < battle.allies(); ++ally) {
    const int twin = battle.opponent(ally, ally);
    battle.x[ally] = random.uniform(0, kMiddle);
    battle.x[twin] = kMapSize - battle.x[ally];
    battle.y[twin] = battle.y[ally] = random.uniform(0, kMapSize);
  }
}

template <class Storage>
HARL_PORTABLE void surround(BasicBattle<Storage>& battle, RandomStream& random) {
  std::array<Offset, 4> posts = {{{-1, -1}, {-1, 1}, {1, -1}, {1, 1}}};
  for (Offset& post : posts) {
    const float reach = random.uniform(0, kMiddle);
    post = {post.x * reach, post.y * reach};
  }
  const bool allies_inside = random.below(2) == 0;
  for (int unit = 0; unit < battle.units(); ++unit) {
    const bool inside = battle.is_ally(unit) == allies_inside;
    join_cluster(battle, unit, inside ? Offset{} : posts[random.below(posts.size())], random);
  }
}

}  // namespace formations

/// Starts a new battle. `kinds` are those of its `Map`.
template <class Storage>
HARL_PORTABLE void deploy_kinds(std::span<const int> kinds, BasicBattle<Storage>& battle,
                                RandomStream& random) {
  if (kinds.empty()) {
    for (int ally = 0; ally < battle.allies(); ++ally) {
      battle.kind[ally] = battle.kind[battle.opponent(ally, ally)] = random.below(kKindCount);
    }
    if (random.below(2) == 0) {
      formations::mirror(battle, random);
    } else {
      formations::surround(battle, random);
    }
  } else {
    for (int unit = 0; unit < battle.units(); ++unit) battle.kind[unit] = kinds[unit];
    formations::face_off(battle, random);
  }
  battle.begin();
}

/// Starts a new battle on the map that `battle` was made for.
void deploy(const Map& map, Battle& battle, RandomStream& random);

}  // namespace harl::smax
