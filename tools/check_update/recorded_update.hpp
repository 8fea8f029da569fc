#pragma once

#include <string>
#include <vector>

#include "harl/core/config/json.hpp"

namespace harl {

/// The largest error of one kind of number.
struct Discrepancy {
  std::string kind;
  double tolerance;
  double error = 0;
  /// Where the largest is.
  std::string place;
};

/// Replays a recording of HARL's update through the real learner, on the path "fused" or "torch" of
/// the CPU, or "cuda fused" or "cuda torch". docs/testing.md describes the format. A malformed
/// recording is a ConfigError.
std::vector<Discrepancy> replay_recorded_update(const Json& recording, const std::string& path);

}  // namespace harl
