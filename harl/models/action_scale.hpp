// A Gaussian head starts with means of 0 and deviations under 0.5, and moves its means by a
// fraction of a deviation in an update. It cannot find a Box that lies far from 0, cross a very
// wide one, or aim within a very narrow one. For those it works in units of its own.
#pragma once

#include <vector>

#include "harl/core/system/portable.hpp"

namespace harl {

class Config;
class Space;

/// Between the head's units and the environment's, for one dimension of a Box.
struct ActionScale {
  HARL_PORTABLE float to_action(float value) const { return centre + unit * value; }
  HARL_PORTABLE float from_action(float action) const { return (action - centre) / unit; }
  bool operator==(const ActionScale&) const = default;

  float centre = 0;
  float unit = 1;
};

/// What a head for a Box draws from. The last two never leave its bounds.
enum class BoxDistribution { kGaussian, kSquashed, kBeta };
BoxDistribution box_distribution(const Config& config);

/// A scale for each number of an action. It is empty if they would all change nothing, as without a
/// Box. A bounded distribution's take -1 and 1 to the Box's bounds; without any it is a
/// ConfigError.
std::vector<ActionScale> action_scales(const Space& action, const Config& config);

}  // namespace harl
