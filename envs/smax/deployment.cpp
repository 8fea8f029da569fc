#include "envs/smax/deployment.hpp"

namespace harl::smax {

void deploy(const Map& map, Battle& battle, RandomStream& random) {
  deploy_kinds(map.kinds, battle, random);
}

}  // namespace harl::smax
