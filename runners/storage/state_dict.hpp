#pragma once

#include <string>
#include <string_view>

#include "harl/core/util/archive.hpp"

namespace harl {

/// The float32 tensors of a `.pt` file that `torch.save(module.state_dict())` wrote, on any device.
/// No code from the file runs. A ConfigError says what is wrong with the bytes, in words that
/// follow the file's name.
StoredArrays from_state_dict(std::string_view file);

/// A `.pt` file of float32 tensors that `torch.load` reads, also with `weights_only`.
std::string to_state_dict(const StoredArrays& arrays);

}  // namespace harl
