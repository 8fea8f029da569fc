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

#include "envs/smax/battle.hpp"
#include "envs/smax/maps.hpp"
#include "harl/core/util/random.hpp"

namespace harl::smax {

/// Starts a new battle on the map that `battle` was made for.
void deploy(const Map& map, Battle& battle, RandomStream& random);

}  // namespace harl::smax
