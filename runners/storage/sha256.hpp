#pragma once

#include <string>
#include <string_view>

#include "harl/core/util/archive.hpp"

namespace harl {

/// 64 hexadecimal digits.
std::string sha256(std::string_view bytes);

/// Of each array's name, a zero byte and its bytes, in the order of the names.
std::string sha256(const StoredArrays& arrays);

}  // namespace harl
