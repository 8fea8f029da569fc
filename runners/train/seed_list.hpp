#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace harl {

/// Reads numbers and ranges, as "1-4,9", into rising order. Any fault is a ConfigError.
std::vector<int64_t> parse_seeds(std::string_view list);

/// "seed 3" or "seeds 1-4,9", of seeds in rising order.
std::string describe_seeds(std::span<const int64_t> seeds);

}  // namespace harl
