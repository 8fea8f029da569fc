#include "envs/mpe/options.hpp"

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl::mpe {
namespace {

const Option<bool> kCurriculum(options, "curriculum", false,
                               "Play the stage `curriculum_stage` of simple_spread_v4 or tag.");
const Option<int> kCurriculumStage(
    options, "curriculum_stage", 0,
    "In spread, stage 0 has no collision penalty and 1 has. In tag, the prey have 50%, 75% and "
    "100% of their speed in stages 0, 1 and 2.",
    at_least(0));

}  // namespace

int curriculum_stage(const Config& config, int last_stage) {
  if (!config[kCurriculum]) return last_stage;
  const int stage = config[kCurriculumStage];
  if (stage > last_stage) {
    throw ConfigError(text("{} is {}, but this scenario has stages 0 to {}",
                           kCurriculumStage.path(), stage, last_stage));
  }
  return stage;
}

}  // namespace harl::mpe
