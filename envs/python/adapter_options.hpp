#pragma once

#include "harl/core/config/config.hpp"

namespace harl::python {

/// How the adapters read an environment and start its episodes.
extern OptionGroup adapter_options;

/// Their values, as a part of the orders that a worker gets.
Json adapter_orders(const Config& config);

}  // namespace harl::python
