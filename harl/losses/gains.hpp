#pragma once

#include "harl/core/system/portable.hpp"

namespace harl {

/// What the built-in algorithms want more of at one step: PPO's clipped gain, or with no `clip` the
/// plain policy gradient's. `Real` is a Dual or a tensor.
struct StandardGain {
  template <class Real>
  HARL_PORTABLE Real operator()(const Real& ratio, const Real& advantage) const {
    if (clip == 0) return ratio * advantage;
    return minimum(ratio * advantage, clamp(ratio, 1 - clip, 1 + clip) * advantage);
  }

  double clip = 0;
};

}  // namespace harl
