// A resumed run is the same run, so only options that leave its learning as it was may change.
#pragma once

#include "harl/core/config/settings.hpp"

namespace harl {

/// Any other option is a ConfigError that lists those that may change.
void require_resumable(const Setting& setting);

/// `saved` is the resolved config that a checkpoint was trained under. A ConfigError names the
/// first key that may not change and that `present` has otherwise.
void require_same_run(const Json& saved, const Json& present);

}  // namespace harl
