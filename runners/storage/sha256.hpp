#pragma once

#include <span>
#include <string>
#include <string_view>

#include "harl/core/util/archive.hpp"

namespace harl {

/// 64 hexadecimal digits.
std::string sha256(std::string_view bytes);

/// That of the parts joined.
std::string sha256_of_parts(std::span<const std::string_view> parts);

/// Of each array's name, a zero byte and its bytes, in the order of the names.
std::string sha256(const StoredArrays& arrays);

}  // namespace harl
