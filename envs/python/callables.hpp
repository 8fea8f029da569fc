// The families whose environments the package pyharl provides: `vmas`, and `callable`, which a
// Python program makes with a function of its own. A run keeps the environment's description, and
// never the function.
#pragma once

#include <functional>
#include <string>

#include "envs/environment.hpp"

namespace harl::python {

/// `id` is "vmas", or "callable " and a config's `callable_id`.
void provide_callable(const std::string& id,
                      std::function<EnvironmentFactory(const Config&)> configure);

}  // namespace harl::python
