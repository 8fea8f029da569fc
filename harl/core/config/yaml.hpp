#pragma once

#include <filesystem>
#include <string_view>

#include "harl/core/config/json.hpp"

namespace harl {

/// Reads one YAML document, in any encoding that `parse_json` reads, with anchors and `<<`. Words
/// mean what they do to PyYAML, which HARL uses, except that 1e-5 is a number and 010 or 1:30 are
/// text. Any fault is a ConfigError with `origin`, line and column.
Json parse_yaml(std::string_view content, std::string_view origin);

/// Whether its name ends in .yaml or .yml.
bool is_yaml(const std::filesystem::path& path);

Json read_json_or_yaml(const std::filesystem::path& path);

}  // namespace harl
