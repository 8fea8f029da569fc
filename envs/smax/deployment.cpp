#include "envs/smax/deployment.hpp"

#include <algorithm>
#include <array>

namespace harl::smax {
namespace {

constexpr float kMiddle = kMapSize / 2;
constexpr double kClusterReach = 2;

/// `centre` is measured from the middle of the map.
void join_cluster(Battle& battle, int unit, Offset centre, RandomStream& random) {
  battle.x[unit] = kMiddle + centre.x + random.uniform(-kClusterReach, kClusterReach);
  battle.y[unit] = kMiddle + centre.y + random.uniform(-kClusterReach, kClusterReach);
}

void face_off(Battle& battle, RandomStream& random) {
  for (int unit = 0; unit < battle.units(); ++unit) {
    join_cluster(battle, unit, {battle.is_ally(unit) ? -kMiddle / 2 : kMiddle / 2, 0}, random);
  }
}

void mirror(Battle& battle, RandomStream& random) {
  for (int ally = 0; ally < battle.allies(); ++ally) {
    const int twin = battle.opponent(ally, ally);
    battle.x[ally] = random.uniform(0, kMiddle);
    battle.x[twin] = kMapSize - battle.x[ally];
    battle.y[twin] = battle.y[ally] = random.uniform(0, kMapSize);
  }
}

void surround(Battle& battle, RandomStream& random) {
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

}  // namespace

void deploy(const Map& map, Battle& battle, RandomStream& random) {
  if (map.kinds.empty()) {
    for (int ally = 0; ally < battle.allies(); ++ally) {
      battle.kind[ally] = battle.kind[battle.opponent(ally, ally)] = random.below(kKindCount);
    }
    if (random.below(2) == 0) {
      mirror(battle, random);
    } else {
      surround(battle, random);
    }
  } else {
    std::ranges::copy(map.kinds, battle.kind.begin());
    face_off(battle, random);
  }
  battle.begin();
}

}  // namespace harl::smax
