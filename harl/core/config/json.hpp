#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json_fwd.hpp>

namespace harl {

/// Keys keep the order in which they were written. Include <nlohmann/json.hpp> to use one.
using Json = nlohmann::ordered_json;

/// The most objects and lists that a document may have inside one another.
constexpr int kDeepestNesting = 64;

/// The object of these members, whose keys must differ. Adding them one by one would search all the
/// earlier keys for each.
Json object_of(std::vector<std::pair<std::string, Json>> members);

/// Reads JSON as people save it: UTF-8, UTF-16 or UTF-32, with or without a byte-order mark, with
/// `//`, `#` and `/* */` comments, trailing commas, and Python's True, False and None. A syntax
/// error is a ConfigError with `origin`, line and column; so is a key that stands twice.
Json parse_json(std::string_view content, std::string_view origin);
Json read_json(const std::filesystem::path& path);

/// On one line, or indented. Bytes that are not UTF-8 become U+FFFD.
std::string json_text(const Json& value, int indent = -1);

}  // namespace harl
