#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "envs/environment.hpp"

namespace harl {

struct ConformanceResult {
  std::string check;
  /// One line on the first fault that the check found; empty if it passed.
  std::string problem;
  /// Why there was nothing to try; empty if the check was made.
  std::string skipped{};
  /// One line on a shortcoming that does not stop training.
  std::string caveat{};
};

/// Plays random legal actions, and reports whether the environment keeps the contract of
/// `Environment`. An exception from the environment is reported as a problem.
///
/// The checks come in stages, and a stage that fails leaves the later ones out of the list, since
/// they would only fail for the same cause:
///
///   1. spec
///   2. playing, observations, state, finite values, masks, outcomes, episodes end
///   3. seeding
///   4. independent copies, automatic reset, save and restore, drawing
///
/// A remote environment's episode may depend on the ones before it. That is a caveat of its seeding
/// and of its restoring.
///
/// It costs two whole episodes, and some hundreds of steps and resets.
std::vector<ConformanceResult> check_conformance(const EnvironmentFactory& make, uint64_t seed);

}  // namespace harl
