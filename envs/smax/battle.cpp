#include "envs/smax/battle.hpp"

namespace harl::smax {

Battle::Battle(const Map& map, bool deadly_walls) : Battle(map, deadly_walls, OwnStorage()) {}

Battle::Battle(const Map& map, bool deadly_walls, OwnStorage storage)
    : BasicBattle(map.allies, map.allies + map.enemies, deadly_walls, storage) {}

}  // namespace harl::smax
