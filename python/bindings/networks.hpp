#pragma once

#include <string>

#include "harl/agents/own_modules.hpp"
#include "python/bindings/bridge.hpp"

namespace harl::bindings {

/// Has an agent train some of Python's parameters, given as (name, tensor) pairs.
void add_parameters(Borrowed<OwnModules>& modules, const std::string& name, const py::list& named,
                    double learning_rate);

}  // namespace harl::bindings
