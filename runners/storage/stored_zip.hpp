#pragma once

#include <map>
#include <string>
#include <string_view>

namespace harl {

/// The members of a ZIP file that stores them uncompressed, as PyTorch does, by name. Their CRCs
/// are checked. A ConfigError says what is wrong with the bytes, in words that follow the file's
/// name.
std::map<std::string, std::string_view> read_stored_zip(std::string_view file);

/// The reverse. More than a ZIP file holds without its 64-bit extension is a ConfigError.
std::string write_stored_zip(const std::map<std::string, std::string_view>& members);

}  // namespace harl
