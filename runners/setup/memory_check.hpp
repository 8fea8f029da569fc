#pragma once

#include "runners/setup/experiment.hpp"

namespace harl {

/// Works out, before anything is allocated, the least memory that training needs. If that is more
/// than this process may have, a ConfigError gives both metrics and the keys to lower.
void require_memory_to_train(const Experiment& experiment, int envs);

/// The same for one evaluation.
void require_memory_to_evaluate(const Experiment& experiment);

}  // namespace harl
