#pragma once

#include <string>

#include "harl/core/config/json.hpp"
#include "harl/core/config/settings.hpp"

namespace harl::cli {

/// Times `iterations` iterations of a run on one thread, and gives medians: `serial_share`, the
/// part of an iteration that is outside parallel sections, and `model`, the most that 16 and 64
/// cores could gain over one. It ends early after an interrupt.
Json model_scaling(const Settings& settings, int iterations);

/// Those figures in words.
std::string describe_model(const Json& figures);

}  // namespace harl::cli
