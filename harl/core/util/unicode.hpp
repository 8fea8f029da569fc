#pragma once

#include <string>
#include <string_view>

namespace harl {

/// A text file's content as UTF-8, without a byte-order mark. UTF-16 and UTF-32 are known by their
/// mark, or by the zero bytes around a first character that is ASCII.
std::string to_utf8(std::string_view content, std::string_view origin);

}  // namespace harl
