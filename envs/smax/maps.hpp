// The unit types and the maps of SMAX (Rutherford et al., 2023), as JaxMARL 0.2.0 has them.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace harl::smax {

/// Lengths are in map units, and times in seconds.
struct UnitType {
  float speed;
  float damage;
  float attack_range;
  float sight_range;
  float radius;
  float full_health;
  float reload_time;
};

/// The order is that of the one-hot codes in observations.
enum Kind : int { kMarine, kMarauder, kStalker, kZealot, kZergling, kHydralisk, kKindCount };

inline constexpr std::array<UnitType, kKindCount> kUnitTypes = {{
    {3.15F, 9, 5, 9, 0.375F, 45, 0.61F},
    {2.25F, 10, 6, 10, 0.5625F, 125, 1.07F},
    {4.13F, 13, 6, 10, 0.625F, 160, 1.87F},
    {3.15F, 8, 2, 9, 0.5F, 150, 0.86F},
    {4.13F, 5, 2, 8, 0.375F, 35, 0.5F},
    {3.15F, 12, 5, 9, 0.625F, 80, 0.59F},
}};

/// Every map is an empty square with this side.
inline constexpr float kMapSize = 32;

struct Map {
  std::string name;
  int allies = 0;
  int enemies = 0;
  /// The allies' kinds, then the enemies'. Empty where each episode draws kinds and formation.
  std::vector<int> kinds;
};

std::vector<std::string> map_names();
/// An unknown name is a ConfigError that lists the known ones.
const Map& find_map(std::string_view name);

}  // namespace harl::smax
