// Reads the files of tools/record/smax.py, whose docstring lists the arrays.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "envs/smax/battle.hpp"
#include "envs/smax/heuristic_enemy.hpp"
#include "tests/envs/recorded_arrays.hpp"
#include "tests/envs/stepper.hpp"

namespace harl::testing {

class SmaxRecording : public RecordedArrays {
 public:
  explicit SmaxRecording(const std::filesystem::path& path);
  /// One for each map, and one with every option changed.
  static const std::vector<SmaxRecording>& all();

  int steps() const { return rows("step"); }

  /// The state "before" or "after" a step, in the fields that the environment saves. Either way
  /// the units' actions are those of the step.
  StoredArrays state(const std::string& when, int step) const;
  smax::Battle battle(const std::string& when, int step) const;
  smax::HeuristicEnemy enemy_before(int step) const;
  void restore(Stepper& game, const std::string& when, int step) const;
  std::vector<std::vector<float>> ally_actions(int step) const;

  std::string env_args;
  const smax::Map* map = nullptr;
  bool deadly_walls = true;
  smax::AttackMode attack_mode = smax::AttackMode::kClosest;
};

}  // namespace harl::testing
