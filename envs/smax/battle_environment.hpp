#pragma once

#include <span>

#include "envs/environment.hpp"

namespace harl::smax {

/// The environment of the family `smax`. Its step has two halves, and all that is random in it is
/// drawn before the second, so a recorded battle can be played again with its own draws.
class BattleEnvironment : public Environment {
 public:
  /// Sets every unit's action: the allies' as given, and the enemies' by their script.
  virtual void give_orders(Actions actions, RandomStream& random) = 0;
  /// `jitter` has the noise in each unit's reload time.
  virtual void carry_out_orders(std::span<const float> jitter, const Outcome& outcome) = 0;
};

}  // namespace harl::smax
