#include "envs/smax/heuristic_enemy.hpp"

namespace harl::smax {

HeuristicEnemy::HeuristicEnemy(const Map& map, AttackMode mode)
    : HeuristicEnemy(map, mode, OwnStorage()) {}

HeuristicEnemy::HeuristicEnemy(const Map& map, AttackMode mode, OwnStorage storage)
    : BasicHeuristicEnemy(map.allies, map.enemies, mode, storage) {}

}  // namespace harl::smax
