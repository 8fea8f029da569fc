#pragma once

#include <string_view>

#include "harl/core/archive.hpp"

namespace harl {

/// The float32 tensors of a `.pt` file that `torch.save(module.state_dict())` wrote, on any device.
/// No code from the file runs. A ConfigError says what is wrong with the bytes, in words that
/// follow the file's name.
StoredArrays from_state_dict(std::string_view file);

}  // namespace harl
