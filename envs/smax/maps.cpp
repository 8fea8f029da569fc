#include "envs/smax/maps.hpp"

#include <initializer_list>
#include <utility>

#include "harl/core/util/text.hpp"

namespace harl::smax {
namespace {

struct Squad {
  int count;
  Kind kind;
};

Map fixed_map(std::string name, std::initializer_list<Squad> allies,
              std::initializer_list<Squad> enemies) {
  std::vector<int> kinds;
  for (const Squad& squad : allies) kinds.insert(kinds.end(), squad.count, squad.kind);
  const int ally_count = std::ssize(kinds);
  for (const Squad& squad : enemies) kinds.insert(kinds.end(), squad.count, squad.kind);
  return {std::move(name), ally_count, static_cast<int>(kinds.size()) - ally_count, kinds};
}

const std::vector<Map>& maps() {
  static const std::vector<Map> all = {
      fixed_map("3m", {{3, kMarine}}, {{3, kMarine}}),
      fixed_map("2s3z", {{2, kStalker}, {3, kZealot}}, {{2, kStalker}, {3, kZealot}}),
      fixed_map("3s5z", {{3, kStalker}, {5, kZealot}}, {{3, kStalker}, {5, kZealot}}),
      fixed_map("5m_vs_6m", {{5, kMarine}}, {{6, kMarine}}),
      fixed_map("10m_vs_11m", {{10, kMarine}}, {{11, kMarine}}),
      fixed_map("27m_vs_30m", {{27, kMarine}}, {{30, kMarine}}),
      fixed_map("3s5z_vs_3s6z", {{3, kStalker}, {5, kZealot}}, {{3, kStalker}, {6, kZealot}}),
      fixed_map("3s_vs_5z", {{3, kStalker}}, {{5, kZealot}}),
      fixed_map("6h_vs_8z", {{6, kHydralisk}}, {{8, kZealot}}),
      {.name = "smacv2_5_units", .allies = 5, .enemies = 5},
      {.name = "smacv2_10_units", .allies = 10, .enemies = 10},
      {.name = "smacv2_20_units", .allies = 20, .enemies = 20},
  };
  return all;
}

}  // namespace

std::vector<std::string> map_names() {
  std::vector<std::string> names;
  for (const Map& map : maps()) names.push_back(map.name);
  return names;
}

const Map& find_map(std::string_view name) {
  return maps()[require_name(name, map_names(), "map")];
}

}  // namespace harl::smax
