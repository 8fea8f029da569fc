// A plugin shares classes with the library, so both must be compiled from the same headers. Each
// carries a stamp that says what it was compiled against; cmake/stamp.cpp.in makes it.
#pragma once

#include <filesystem>
#include <string_view>

namespace harl {

/// As "harl 0.1.0 (headers 3fa0c21b77de), LibTorch 2.10.0, JSON 3.12, libstdc++ ABI 1".
std::string_view library_stamp();

/// Reads the file without running any of it. A ConfigError says why it is not a plugin for this
/// library.
void require_matching_stamp(const std::filesystem::path& plugin);

}  // namespace harl
